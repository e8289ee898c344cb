add_library(cudagate_webhook STATIC
  admission.cc autoscaler_watch.cc catalog.cc certificate_keeper.cc claims.cc cleanup.cc cluster.cc collector.cc
  decision.cc discovery.cc fingerprint.cc fleet.cc inspector.cc inspector_watch.cc layer_store.cc metrics.cc pod.cc
  pod_actions.cc pod_judge.cc profiles.cc pull_credentials.cc resolver.cc review.cc scan_record.cc scans.cc settings.cc
  settler.cc steering.cc stored_images.cc)
target_link_libraries(cudagate_webhook PUBLIC cudagate_image cudagate_kube cudagate_serve)

foreach(daemon webhook inspector)
  add_executable(cudagate-${daemon} ${daemon}_main.cc)
  target_link_libraries(cudagate-${daemon} PRIVATE cudagate_webhook CLI11::CLI11)
endforeach()
