// Removing a stream's oldest entries, as XADD and XTRIM do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "commands/streams/arguments.h"
#include "store/types/stream.h"

namespace mayfly::streams {

// MAXLEN or MINID, with LIMIT and the word for references, in any order.
class TrimOptions {
 public:
  enum class Parsed : std::uint8_t { option, something_else, refused };

  // Takes the option at `i`, if there is one, and leaves `i` at its last word.
  Parsed parse(Call& call, std::size_t& i);
  // Checks the options against each other. Returns false if it has replied with an error.
  bool finish(Call& call);

  // Unset if there is neither MAXLEN nor MINID.
  const std::optional<TrimRule>& rule() const { return rule_; }
  References references() const { return references_.value_or(References::keep); }

 private:
  bool parse_threshold(Call& call, std::size_t& i);

  std::optional<TrimRule> rule_;
  std::optional<std::int64_t> limit_;
  std::optional<References> references_;
};

// What a trim removes depends on how this node has packed the entries, so it is logged as its
// outcome. The caller logs MAXLEN with `length_after_oldest`, and `apply` then logs the rest.
class Trim {
 public:
  Trim(const Stream& stream, const TrimOptions& options);

  // Unset if the oldest entry stays.
  std::optional<std::uint64_t> length_after_oldest() const { return length_after_oldest_; }
  // Returns how many entries went.
  std::uint64_t apply(Call& call, std::string_view key, Edit<Stream>& stream) const;

 private:
  References references_;
  std::uint64_t oldest_ = 0;  // How many go from the front with no gap.
  std::optional<std::uint64_t> length_after_oldest_;
  std::vector<StreamId> ids_;  // All that go, unless references are kept.
};

}  // namespace mayfly::streams
