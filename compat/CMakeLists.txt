add_library(cudagate_compat STATIC
  component.cc constraint.cc container.cc defects.cc drivers.cc explain.cc fixes.cc gpus.cc image.cc judge.cc
  labels.cc launch.cc libcuda.cc loader.cc names.cc node.cc packages.cc programs.cc python.cc requests.cc
  requirement.cc rules.cc shell.cc targets.cc torch_builds.cc version.cc wording.cc workload.cc)
target_link_libraries(cudagate_compat PUBLIC cudagate_base cudagate_proto)
