set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(launcher EXCLUDE_FROM_ALL launcher.cc)
target_link_options(launcher PRIVATE -static LINKER:--gc-sections)
