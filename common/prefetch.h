// Asks the processor for memory that is about to be read.
#pragma once

namespace mayfly {

// GCC sees no effect in the builtin, and deletes a loop or a function that does nothing else. The
// empty statement is one that it must keep.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace mayfly
