// A HyperLogLog in Redis's string format: a header, then 16,384 registers, as runs while few are
// set (sparse) and as six bits each after that (dense).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace mayfly::hyperloglog {

inline constexpr std::size_t kRegisters = 16384;

// What an element shows: that its register is at least this.
struct Observation {
  std::size_t index;
  std::uint8_t rank;

  static Observation of(std::string_view element);
};

enum class Form : std::uint8_t { dense, sparse, corrupt, foreign };

// The error replies for the last two.
inline constexpr std::string_view kCorrupt = "INVALIDOBJ Corrupted HLL object detected";
inline constexpr std::string_view kForeign =
    "WRONGTYPE Key is not a valid HyperLogLog string value.";

// `foreign` if it is not a HyperLogLog at all. Every other function needs one of the first two.
Form form_of(std::string_view sketch);

// The union of some sketches.
class Registers {
 public:
  void merge(std::string_view sketch);
  // Gives nothing if a register holds a rank that no element can have.
  std::optional<std::int64_t> estimate() const;
  const std::array<std::uint8_t, kRegisters>& ranks() const { return ranks_; }

  std::string dense() const;
  // The result is dense if that is the only form that fits.
  std::string sparse(std::size_t most_bytes) const;

 private:
  std::array<std::uint8_t, kRegisters> ranks_{};
};

std::string empty_sketch();
// The runs of a sparse sketch, as PFDEBUG DECODE shows them.
std::string describe_runs(std::string_view sketch);

// Whether `add_to_dense` would change the sketch.
bool grows_dense(std::string_view sketch, Observation seen);
// Each returns whether a register grew. A sparse sketch turns dense when it must.
bool add_to_dense(std::span<char> sketch, Observation seen);
bool add(std::string& sketch, Observation seen, std::size_t most_sparse_bytes);

}  // namespace mayfly::hyperloglog
