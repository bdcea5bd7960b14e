// Finds requests, in RESP or inline, in bytes that may be split anywhere.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mayfly {

struct RequestLimits {
  std::int64_t max_bulk = std::int64_t{1} << 40;
  std::int64_t max_args = INT32_MAX;
};

// It copies no argument and allocates nothing for a declared length. It remembers how far it got
// in an unfinished request, so a large one costs time in proportion to its size.
class RequestParser {
 public:
  static constexpr std::size_t kMaxLine = std::size_t{64} << 10;

  enum class Outcome : std::uint8_t { resp, inline_words, incomplete, malformed };

  struct Parsed {
    Outcome outcome;
    std::size_t size = 0;  // The bytes that a whole request took.

    bool whole() const { return outcome == Outcome::resp || outcome == Outcome::inline_words; }
  };

  // Reads the request at the front of `input` and, if it is whole, appends its arguments (an empty
  // request has none). They view `input`, or for an inline request this parser, until its next
  // call. After `incomplete`, call again with the same bytes and more, or `reset` first.
  Parsed parse(std::string_view input, std::vector<std::string_view>& args,
               const RequestLimits& limits = {});

  void reset() { checked_ = 0; }

  // The argument that an unfinished request has stopped in, once its length has arrived.
  struct Awaited {
    std::size_t size = 0;
    std::size_t end = 0;  // Where it will end, counted from the start of the request.
  };
  Awaited awaited() const { return checked_ != 0 ? awaited_ : Awaited{}; }

  // Why the input was malformed.
  const std::string& error() const { return error_; }

 private:
  Parsed parse_inline(std::string_view input, std::vector<std::string_view>& args);
  Parsed parse_bulks(std::string_view input, std::size_t at, std::int64_t count,
                     std::vector<std::string_view>* args, const RequestLimits& limits);
  Parsed malformed(std::string why);

  std::size_t checked_ = 0;  // How many bytes of an unfinished request are known to be valid.
  std::int64_t bulks_left_ = 0;
  Awaited awaited_;
  std::vector<std::string> words_;
  std::string error_;
};

}  // namespace mayfly
