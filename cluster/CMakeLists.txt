add_library(cudagate_cluster STATIC
  autoscaler_watch.cc catalog.cc claims.cc cluster.cc metrics.cc pod_actions.cc profiles.cc pull_credentials.cc
  resolver.cc stored_images.cc)
target_link_libraries(cudagate_cluster PUBLIC cudagate_policy cudagate_serve)
