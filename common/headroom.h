// Asks whether memory can be had before a client's request is allowed to depend on it. A failed
// allocation ends the process, so those whose size a client chooses are tried first.
#pragma once

#include <cstddef>
#include <optional>

namespace mayfly {

// Smaller allocations are taken on trust.
inline constexpr std::size_t kLargeAllocation = std::size_t{4} << 20;

// Whether the system would now give this much, and leave the node enough to go on. It sees a cap on
// the process's address space or data, but not a cgroup's, which acts only when pages are touched.
bool system_can_spare(std::size_t bytes);

// What a cap on the process's address space or data still allows, or nothing if there is no cap.
std::optional<std::size_t> memory_left_under_cap();

inline bool can_allocate(std::size_t bytes) {
  return bytes < kLargeAllocation || system_can_spare(bytes);
}

}  // namespace mayfly
