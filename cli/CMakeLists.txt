add_library(cudagate_cli STATIC check.cc docker_config.cc inspect.cc load.cc probe.cc)
target_link_libraries(cudagate_cli PUBLIC cudagate_image cudagate_machine)

add_executable(cudagate main.cc)
target_link_libraries(cudagate PRIVATE cudagate_cli CLI11::CLI11)
