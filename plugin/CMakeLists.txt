add_library(cudagate_plugin STATIC advertiser.cc agent.cc labeller.cc nvml.cc)
target_link_libraries(cudagate_plugin PUBLIC cudagate_compat cudagate_kube cudagate_serve cudagate_kubelet_proto
  ${CMAKE_DL_LIBS})

add_executable(cudagate-plugin main.cc)
target_link_libraries(cudagate-plugin PRIVATE cudagate_plugin CLI11::CLI11)
