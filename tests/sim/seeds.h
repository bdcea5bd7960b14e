// Runs a simulation from many seeds, and names the one that fails.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <utility>

#include "common/function_ref.h"

namespace mayfly {

// Ends the run of one seed.
template <typename... Args>
[[noreturn]] void violated(fmt::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error{fmt::format(format, std::forward<Args>(args)...)};
}

// MAYFLY_FIRST_SEED is the first, and MAYFLY_SEEDS their number. Returns whether at least the usual
// number ran, and passed, so that what they covered is worth checking.
bool for_each_seed(std::uint64_t usual_count, FunctionRef<void(std::uint64_t seed)> run);

}  // namespace mayfly
