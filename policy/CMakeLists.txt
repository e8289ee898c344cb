add_library(cudagate_policy STATIC
  autoscalers.cc course.cc decision.cc discovery.cc explanation.cc fingerprint.cc fleet.cc gpu_labels.cc member.cc
  misplaced.cc pod.cc pod_judge.cc settings.cc sharing.cc steering.cc)
target_link_libraries(cudagate_policy PUBLIC cudagate_image cudagate_kube)
