// Positions in the replication stream.
#pragma once

#include <compare>
#include <cstdint>
#include <tuple>

namespace mayfly {

// The count of bytes of the stream that lie before some point.
enum class Offset : std::int64_t {};

constexpr std::int64_t number_of(Offset offset) { return static_cast<std::int64_t>(offset); }
constexpr Offset operator+(Offset offset, std::uint64_t bytes) {
  return Offset{number_of(offset) + static_cast<std::int64_t>(bytes)};
}
constexpr std::int64_t operator-(Offset later, Offset earlier) {
  return number_of(later) - number_of(earlier);
}

// The number of an election. It is 0 outside a failover group.
enum class Term : std::uint64_t {};

constexpr std::uint64_t number_of(Term term) { return static_cast<std::uint64_t>(term); }

// A random number that a failover group draws when it forms. It is 0 outside a group.
enum class GroupId : std::uint64_t {};

// Which life of its group a stream belongs to. An election that cannot show that it kept all that
// was committed begins a new one, with a greater number.
enum class Incarnation : std::uint64_t {};

constexpr std::uint64_t number_of(GroupId id) { return static_cast<std::uint64_t>(id); }
constexpr std::uint64_t number_of(Incarnation life) { return static_cast<std::uint64_t>(life); }

// Whose data a stream is. Terms and offsets mean something only within one identity.
struct Identity {
  GroupId group{};
  Incarnation incarnation{};

  bool has_group() const { return group != GroupId{}; }
  bool operator==(const Identity&) const = default;
};

// How far a node's stream goes. Of two positions in one group, the greater is the more up to date.
// Positions in different groups must not be compared.
struct LogPosition {
  Term term{};  // The term of the last entry.
  Offset offset{};
  Identity identity{};

  std::strong_ordering operator<=>(const LogPosition& other) const {
    return std::tie(identity.incarnation, term, offset) <=>
           std::tie(other.identity.incarnation, other.term, other.offset);
  }
  bool operator==(const LogPosition& other) const { return (*this <=> other) == 0; }
};

}  // namespace mayfly
