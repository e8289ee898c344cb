add_test_program(cli_tests
  commands/cli_test.cc commands/cluster_test.cc commands/gate_test.cc commands/recommend_test.cc
  connect/kubeconfig_test.cc input/custom_kinds_test.cc input/manifest_test.cc report/readable_test.cc)
target_compile_definitions(cli_tests PRIVATE CUDAGATE_PROGRAM="$<TARGET_FILE:cudagate>")
add_dependencies(cli_tests cudagate)

add_executable(make-compat-layer make_compat_layer.cc)
target_link_libraries(make-compat-layer PRIVATE test_support)
add_dependencies(cluster-fixtures make-compat-layer)
