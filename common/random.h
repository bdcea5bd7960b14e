// A fast, seeded source of randomness. It is not for secrets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

namespace mayfly {

// SplitMix64, which also serves as a UniformRandomBitGenerator for the standard algorithms.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed) : state_{seed} {}

  static constexpr std::uint64_t min() { return 0; }
  static constexpr std::uint64_t max() { return std::numeric_limits<std::uint64_t>::max(); }

  std::uint64_t operator()() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // Returns a number in [0, bound).
  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>((static_cast<__uint128_t>((*this)()) * bound) >> 64);
  }

  // Returns a number in [0, 1).
  double fraction() { return static_cast<double>((*this)() >> 11) * 0x1p-53; }

  bool chance(double probability) { return fraction() < probability; }

  std::string hex(std::size_t digits) {
    std::string text(digits, '0');
    for (char& digit : text) digit = "0123456789abcdef"[below(16)];
    return text;
  }

 private:
  std::uint64_t state_;
};

}  // namespace mayfly
