add_library(cudagate_policy STATIC
  autoscalers.cc container_run.cc course.cc crash_memory.cc decision.cc discovery.cc explanation.cc fingerprint.cc
  fleet.cc gpu_labels.cc ledger.cc member.cc misplaced.cc node_index.cc pod.cc pod_judge.cc publication.cc settings.cc
  sharing.cc steering.cc)
target_link_libraries(cudagate_policy PUBLIC cudagate_image cudagate_kube PRIVATE Boost::headers)
