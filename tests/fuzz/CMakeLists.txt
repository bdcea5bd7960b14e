# One program holds every fuzz target. Only the ASan builds give it coverage to guide it.

# libFuzzer comes with Clang's runtime, which need not be the compiler's. The newest is preferred,
# and -DMAYFLY_LIBFUZZER=FILE names another.
file(GLOB clang_runtimes /usr/lib/llvm-*/lib/clang/*/lib/* /usr/lib*/clang/*/lib/*)
list(SORT clang_runtimes COMPARE NATURAL ORDER DESCENDING)
find_library(MAYFLY_LIBFUZZER
             NAMES libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a libclang_rt.fuzzer_no_main.a
             NAMES_PER_DIR PATHS ${clang_runtimes})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/coverage\\.cpp$")
add_executable(mayfly-fuzz EXCLUDE_FROM_ALL ${sources})
target_link_libraries(mayfly-fuzz PRIVATE test_support mayfly_ctl coverage_hooks RocksDB::rocksdb-shared)
if(MAYFLY_LIBFUZZER)
  target_link_libraries(mayfly-fuzz PRIVATE ${MAYFLY_LIBFUZZER})
endif()
target_precompile_headers(mayfly-fuzz REUSE_FROM precompiled_for_tests)
