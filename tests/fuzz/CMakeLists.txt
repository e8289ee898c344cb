add_library(fuzz_targets STATIC targets.cc)
target_link_libraries(fuzz_targets PUBLIC test_support)

option(BUILD_FUZZER "Link the fuzzer, which needs Clang" OFF)
if(BUILD_FUZZER)
  add_executable(fuzzer fuzzer.cc)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
