#include "common/memory.h"

#include <unistd.h>

#include <fstream>

#ifndef MAYFLY_SYSTEM_MALLOC
#include <mimalloc.h>
#endif

namespace mayfly {

#ifdef MAYFLY_SYSTEM_MALLOC
std::size_t allocation_size(std::size_t size) { return (size + 15) / 16 * 16; }
void release_free_memory() {}
#else
std::size_t allocation_size(std::size_t size) { return mi_good_size(size); }
void release_free_memory() { mi_collect(true); }
#endif

std::size_t resident_bytes() {
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t system_memory_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

}  // namespace mayfly
