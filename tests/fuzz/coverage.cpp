// Turns the coverage calls that GCC makes into the counters that libFuzzer reads. So the fuzzer
// shares the objects of the asan build, and needs no second build with clang.

#include <cstddef>
#include <cstdint>

namespace {

constexpr int kBits = 17;
constexpr std::size_t kCounters = std::size_t{1} << kBits;

struct Block {
  std::uintptr_t address;
  std::uintptr_t flags;
};

std::uint8_t counters[kCounters];
Block blocks[kCounters];

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

// Only the fuzzer has these.
[[gnu::weak]] void __sanitizer_cov_8bit_counters_init(std::uint8_t* begin, std::uint8_t* end);
[[gnu::weak]] void __sanitizer_cov_pcs_init(const Block* begin, const Block* end);

// Called in each basic block. libFuzzer's own function of this name only refuses to work.
void __wrap___sanitizer_cov_trace_pc() {
  const auto place = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)) -
                     reinterpret_cast<std::uintptr_t>(counters);
  std::uint8_t& counter = counters[place * 0x9e3779b97f4a7c15 >> (64 - kBits)];
  if (counter < UINT8_MAX) ++counter;
}

void __sanitizer_cov_trace_cmpf(float /*left*/, float /*right*/) {}
void __sanitizer_cov_trace_cmpd(double /*left*/, double /*right*/) {}

// main calls it, since libFuzzer's state must have been constructed.
void mayfly_announce_counters() {
  __sanitizer_cov_8bit_counters_init(counters, counters + kCounters);
  __sanitizer_cov_pcs_init(blocks, blocks + kCounters);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
