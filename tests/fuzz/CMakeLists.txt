# One program holds every fuzz target. Only in the asan build does it have coverage to guide it.

find_library(MAYFLY_LIBFUZZER libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
             PATHS /usr/lib/llvm-22/lib/clang/22/lib/linux)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/coverage\\.cpp$")
add_executable(mayfly-fuzz EXCLUDE_FROM_ALL ${sources})
target_link_libraries(mayfly-fuzz PRIVATE test_support mayfly_ctl coverage_hooks)
if(MAYFLY_LIBFUZZER)
  target_link_libraries(mayfly-fuzz PRIVATE ${MAYFLY_LIBFUZZER})
endif()
target_precompile_headers(mayfly-fuzz REUSE_FROM precompiled_for_tests)
