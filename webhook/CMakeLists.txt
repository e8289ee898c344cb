add_library(cudagate_webhook STATIC
  admission.cc catalog.cc cluster.cc decision.cc discovery.cc fleet.cc inspector.cc inspector_watch.cc pod.cc pod_actions.cc
  pod_judge.cc profiles.cc resolver.cc review.cc scans.cc steering.cc)
target_link_libraries(cudagate_webhook PUBLIC cudagate_image cudagate_kube cudagate_serve)

foreach(daemon webhook inspector)
  add_executable(cudagate-${daemon} ${daemon}_main.cc)
  target_link_libraries(cudagate-${daemon} PRIVATE cudagate_webhook CLI11::CLI11)
endforeach()
