add_library(cudagate_inspector STATIC
  cleanup.cc collector.cc fleet_keeper.cc inspector.cc layer_store.cc outcome_recorder.cc outcomes.cc reports.cc
  scan_record.cc scans.cc settler.cc)
target_link_libraries(cudagate_inspector PUBLIC cudagate_cluster)

add_executable(cudagate-inspector main.cc)
target_link_libraries(cudagate-inspector PRIVATE cudagate_inspector CLI11::CLI11)
