// Assertions of invariants. They stay on in release builds: a cache that is wrong should stop.
#pragma once

namespace mayfly {

[[noreturn]] void invariant_broken(const char* condition, const char* file, int line);

}  // namespace mayfly

#define MAYFLY_CHECK(condition)                      \
  (__builtin_expect(static_cast<bool>(condition), 1) \
       ? void()                                      \
       : ::mayfly::invariant_broken(#condition, __FILE__, __LINE__))
