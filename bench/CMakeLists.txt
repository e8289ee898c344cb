add_executable(empty-webhook EXCLUDE_FROM_ALL empty_webhook.cc)
target_link_libraries(empty-webhook PRIVATE cudagate_serve)
set_target_properties(empty-webhook PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
