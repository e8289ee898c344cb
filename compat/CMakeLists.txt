add_library(cudagate_compat STATIC
  facts/commands.cc facts/constraint.cc facts/crashes.cc facts/drivers.cc facts/frameworks.cc facts/gpus.cc
  facts/habits.cc facts/libraries.cc facts/names.cc facts/package_builds.cc facts/targets.cc facts/torch_builds.cc
  facts/version.cc inputs/container.cc inputs/image.cc inputs/labels.cc inputs/node.cc inputs/requests.cc
  inputs/requirement.cc analysis/component.cc analysis/driver_access.cc analysis/fingerprint.cc analysis/installation.cc
  analysis/launch.cc analysis/libcuda.cc analysis/libraries.cc analysis/library_mix.cc analysis/loader.cc
  analysis/package_code.cc analysis/packages.cc analysis/process_code.cc analysis/programs.cc analysis/python_entry.cc
  analysis/python_path.cc analysis/python_source.cc analysis/python_use.cc analysis/start.cc analysis/tools.cc
  analysis/workload.cc analysis/shell/builtins.cc analysis/shell/control.cc analysis/shell/environments.cc
  analysis/shell/execution.cc analysis/shell/expansion.cc analysis/shell/files.cc analysis/shell/parser.cc
  analysis/shell/printer.cc analysis/shell/reduce.cc analysis/shell/state.cc analysis/shell/word_reader.cc
  verdict/code_rules.cc verdict/diagnosis.cc verdict/driver_rules.cc verdict/explain.cc verdict/fault.cc
  verdict/fixes.cc verdict/judge.cc verdict/rules.cc verdict/suggestions.cc verdict/tool_rules.cc verdict/wording.cc)
target_link_libraries(cudagate_compat PUBLIC cudagate_base cudagate_proto)
