// The general allocator, with sizes that can be accounted for exactly.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace mayfly {

// The bytes that the allocator really sets aside for a request of `size`.
std::size_t allocation_size(std::size_t size);

// A larger allocation has pages of its own, so moving it would free nothing.
inline constexpr std::size_t kLargestRelocated = std::size_t{128} << 10;

// Gives about `bytes` of the allocator's free pages back to the system, a little at a time.
class PageRelease {
 public:
  explicit PageRelease(std::size_t bytes);

  // Returns whether there is more to do.
  bool step();

 private:
  std::size_t to_take_;
  std::vector<std::unique_ptr<char[]>> taken_;
};

// Gives back at once what is quick to give of the pages that this thread has allocated and freed.
void release_empty_pages();

std::size_t resident_bytes();
std::size_t system_memory_bytes();

}  // namespace mayfly
