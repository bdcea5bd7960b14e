// Runs a hot loop with the best vector instructions that this processor has.
#pragma once

namespace mayfly {

// The loop is written once, with the compiler's portable vector types. On x86-64 it is compiled
// twice, since only SSE2 can be taken for granted there. Every arm64 has NEON.
#if defined(__x86_64__)

template <typename Loop>
[[gnu::target("avx2,popcnt"), gnu::flatten]] auto run_with_avx2(const Loop& loop) {
  return loop();
}

template <typename Loop>
auto run_vectorized(const Loop& loop) {
  return __builtin_cpu_supports("avx2") ? run_with_avx2(loop) : loop();
}

#else

template <typename Loop>
auto run_vectorized(const Loop& loop) {
  return loop();
}

#endif

}  // namespace mayfly
