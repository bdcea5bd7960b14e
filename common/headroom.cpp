#include "common/headroom.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

namespace mayfly {

// The memory is never touched, so this costs a system call or two whatever its size. The pointer is
// volatile because a compiler may otherwise leave the allocation out.
bool system_can_spare(std::size_t bytes) {
  constexpr std::size_t kReserve = std::size_t{32} << 20;
  void* volatile const trial = std::malloc(bytes + kReserve);
  const bool given = trial != nullptr;
  std::free(trial);
  return given;
}

std::optional<std::size_t> memory_left_under_cap() {
  rlimit space{};
  rlimit data{};
  getrlimit(RLIMIT_AS, &space);
  getrlimit(RLIMIT_DATA, &data);
  if (space.rlim_cur == RLIM_INFINITY && data.rlim_cur == RLIM_INFINITY) return std::nullopt;

  std::array<rlim_t, 6> pages{};  // The first is all that is mapped, and the last is data.
  std::ifstream statm{"/proc/self/statm"};
  for (rlim_t& count : pages) statm >> count;
  const auto left = [](rlim_t cap, rlim_t used_pages) {
    return cap - std::min(cap, used_pages * static_cast<rlim_t>(sysconf(_SC_PAGESIZE)));
  };
  return std::min(left(space.rlim_cur, pages.front()), left(data.rlim_cur, pages.back()));
}

}  // namespace mayfly
