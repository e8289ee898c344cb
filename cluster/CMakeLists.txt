# What the command line reads too. It needs no server and no metrics.
add_library(cudagate_objects STATIC
  claims.cc config_maps.cc cuda_fleet.cc cuda_image.cc stored_images.cc stored_ledger.cc)
target_link_libraries(cudagate_objects PUBLIC cudagate_policy)

add_library(cudagate_cluster STATIC
  catalog.cc crash_watch.cc decider.cc fleet_watch.cc image_finder.cc ledger_writer.cc metrics.cc modes.cc outages.cc
  pod_actions.cc pod_counts.cc pod_reader.cc profiles.cc pull_credentials.cc resolver.cc rounds.cc)
target_link_libraries(cudagate_cluster PUBLIC cudagate_objects cudagate_serve)
