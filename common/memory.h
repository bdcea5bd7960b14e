// The general allocator, with sizes that can be accounted for exactly.
#pragma once

#include <cstddef>

namespace mayfly {

// The bytes that the allocator really sets aside for a request of `size`.
std::size_t allocation_size(std::size_t size);

// Gives the allocator's free pages back to the system.
void release_free_memory();

std::size_t resident_bytes();
std::size_t system_memory_bytes();

}  // namespace mayfly
