find_package(yaml-cpp REQUIRED)

add_library(cudagate_documents STATIC document_builder.cc documents.cc)
target_link_libraries(cudagate_documents PUBLIC cudagate_base PRIVATE yaml-cpp)

# CLI11 is slow to compile, so the four files that use it come last and share a unit of the unity build.
add_executable(cudagate
  assessment.cc audit.cc change.cc check.cc check_cluster.cc docker_config.cc exec_plugin.cc explain.cc flag_values.cc
  forecast.cc image_reader.cc inspect.cc inventory.cc kubeconfig.cc load.cc manifests.cc nodes.cc object_state.cc
  output.cc plan.cc pod_parser.cc probe.cc profile_cache.cc report.cc resource_types.cc session.cc snapshot.cc
  subject.cc workloads.cc completion.cc flags.cc main.cc policy.cc)
set_target_properties(cudagate PROPERTIES UNITY_BUILD_BATCH_SIZE 22)
target_link_libraries(cudagate PRIVATE cudagate_documents cudagate_machine cudagate_webhook CLI11::CLI11)

# kubectl finds a plugin, and its completion, by these names.
foreach(alias kubectl-cudagate kubectl_complete-cudagate)
  add_custom_command(TARGET cudagate POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink cudagate $<TARGET_FILE_DIR:cudagate>/${alias})
  install(FILES $<TARGET_FILE_DIR:cudagate>/${alias} TYPE BIN)
endforeach()
install(TARGETS cudagate)
