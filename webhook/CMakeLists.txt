add_library(cudagate_webhook STATIC
  admission.cc binding_check.cc certificate_keeper.cc fresh_decision.cc inspector_watch.cc review.cc)
target_link_libraries(cudagate_webhook PUBLIC cudagate_cluster)

add_executable(cudagate-webhook main.cc)
target_link_libraries(cudagate-webhook PRIVATE cudagate_webhook CLI11::CLI11)
