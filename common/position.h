// Positions in the replication stream.
#pragma once

#include <compare>
#include <cstdint>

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

// How far a node's stream goes. The greater of two is the more up to date.
struct LogPosition {
  Term term{};  // The term of the last entry.
  Offset offset{};

  auto operator<=>(const LogPosition&) const = default;
};

}  // namespace mayfly
