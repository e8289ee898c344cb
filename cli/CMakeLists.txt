find_package(yaml-cpp REQUIRED)

# CLI11 is slow to compile, so the four files that use it come last and share a unit of the unity build.
add_executable(cudagate
  assessment.cc audit.cc change.cc check.cc check_cluster.cc docker_config.cc explain.cc flag_values.cc forecast.cc
  image_reader.cc inspect.cc inventory.cc load.cc nodes.cc object_state.cc output.cc plan.cc probe.cc profile_cache.cc
  report.cc document_builder.cc documents.cc exec_plugin.cc kubeconfig.cc manifests.cc resource_types.cc session.cc
  snapshot.cc pod_parser.cc subject.cc workloads.cc completion.cc flags.cc main.cc policy.cc)
set_target_properties(cudagate PROPERTIES UNITY_BUILD_BATCH_SIZE 20)
target_link_libraries(cudagate PRIVATE cudagate_machine cudagate_webhook CLI11::CLI11 yaml-cpp)

# kubectl finds a plugin, and its completion, by these names.
foreach(alias kubectl-cudagate kubectl_complete-cudagate)
  add_custom_command(TARGET cudagate POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink cudagate $<TARGET_FILE_DIR:cudagate>/${alias})
  install(FILES $<TARGET_FILE_DIR:cudagate>/${alias} TYPE BIN)
endforeach()
install(TARGETS cudagate)
