add_library(cudagate_compat STATIC
  facts/constraint.cc facts/drivers.cc facts/frameworks.cc facts/gpus.cc facts/names.cc facts/targets.cc
  facts/torch_builds.cc facts/version.cc inputs/container.cc inputs/image.cc inputs/labels.cc inputs/node.cc
  inputs/requests.cc inputs/requirement.cc analysis/component.cc analysis/installation.cc analysis/launch.cc
  analysis/libcuda.cc analysis/loader.cc analysis/packages.cc analysis/programs.cc analysis/python.cc analysis/shell.cc
  analysis/workload.cc verdict/explain.cc verdict/fixes.cc verdict/judge.cc verdict/rules.cc verdict/wording.cc)
target_link_libraries(cudagate_compat PUBLIC cudagate_base cudagate_proto)
