#include "tests/sim/seeds.h"

#include <gtest/gtest.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace mayfly {
namespace {

volatile std::sig_atomic_t running_seed = 0;

std::uint64_t number_from(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

void name_the_seed(int signal) {
  std::fprintf(stderr, "MAYFLY_FIRST_SEED=%d MAYFLY_SEEDS=1 crashed\n", running_seed);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

bool for_each_seed(std::uint64_t usual_count, FunctionRef<void(std::uint64_t seed)> run) {
  constexpr int kMostFailures = 10;
  for (const int signal : {SIGABRT, SIGSEGV}) std::signal(signal, name_the_seed);
  const std::uint64_t first = number_from("MAYFLY_FIRST_SEED", 1);
  const std::uint64_t count = number_from("MAYFLY_SEEDS", usual_count);
  int failures = 0;
  for (std::uint64_t seed = first; seed < first + count && failures < kMostFailures; ++seed) {
    running_seed = static_cast<int>(seed);
    try {
      run(seed);
    } catch (const std::exception& failure) {
      ADD_FAILURE() << "MAYFLY_FIRST_SEED=" << seed << " MAYFLY_SEEDS=1: " << failure.what();
      ++failures;
    }
  }
  return failures == 0 && count >= usual_count;
}

}  // namespace mayfly
