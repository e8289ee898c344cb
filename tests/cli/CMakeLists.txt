add_test_program(cli_tests cli_test.cc)
target_link_libraries(cli_tests PRIVATE cudagate_serve)
target_compile_definitions(cli_tests PRIVATE CUDAGATE_PROGRAM="$<TARGET_FILE:cudagate>")
add_dependencies(cli_tests cudagate)
