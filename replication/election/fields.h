// Reads the words of a message or a ballot in order, and remembers the first that was wrong.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "common/position.h"
#include "common/resp/request.h"
#include "common/result.h"
#include "replication/election/roster.h"

namespace mayfly::election {

// After a failure, reads return harmless values.
class Fields {
 public:
  // Far enough below the type's limit that counting on from it cannot overflow.
  static constexpr std::int64_t kMaxNumber = std::numeric_limits<std::int64_t>::max() / 2;

  explicit Fields(Args words) : words_{words} {}

  std::string_view text(std::string_view field);
  std::string_view word(std::string_view field);  // Not empty, and with no space.
  std::int64_t number(std::string_view field, std::int64_t min = 0, std::int64_t max = kMaxNumber);
  std::uint64_t hex(std::string_view field);
  bool flag(std::string_view field) { return number(field, 0, 1) == 1; }
  Term term(std::string_view field) { return Term{static_cast<std::uint64_t>(number(field))}; }
  LogPosition position() { return {term("last term"), Offset{number("offset")}}; }

  Incarnation incarnation() {
    return Incarnation{static_cast<std::uint64_t>(number("incarnation"))};
  }
  Identity identity() { return {GroupId{hex("group id")}, incarnation()}; }
  // Reads what `words_of` writes.
  LogPosition position_with_incarnation() {
    return {term("term"), Offset{number("offset")}, {.incarnation = incarnation()}};
  }

  // Reads the one word that lists the members.
  Roster roster();
  // Reads what `words_of_version` writes into the roster.
  void version_of(Roster& roster);

  template <typename Enum>
  Enum choice(std::string_view field, std::span<const std::string_view> names) {
    return static_cast<Enum>(index_in(field, names));
  }

  bool more() const { return status_ && !words_.empty(); }

  // Whether every word was sound, and none is left.
  Status finish() const;

 private:
  std::size_t index_in(std::string_view field, std::span<const std::string_view> names);
  void reject(std::string_view field, std::string_view value);

  Args words_;
  Status status_;
};

// The term, the offset and the incarnation, with spaces between them.
std::string words_of(LogPosition position);
// The roster's incarnation, term and changes, and a bit for each newcomer in hexadecimal.
std::string words_of_version(const Roster& roster);

}  // namespace mayfly::election
