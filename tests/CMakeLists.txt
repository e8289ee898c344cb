# Nothing here lands in bin/, which the container image is made from.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Tests spend their time compiling, not running.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

add_library(test_support STATIC support/binaries.cc support/layers.cc support/scratch.cc)
# The shared libarchive, whose writer would need many more libraries if it were linked statically.
target_link_libraries(test_support PUBLIC archive cudagate_image)

add_library(simulated_nvml MODULE simulated_nvml/nvml.cc)
set_target_properties(simulated_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1)
add_executable(idle support/idle.cc)
target_link_options(idle PRIVATE -static)
add_executable(make-torch-layer support/make_torch_layer.cc)
target_link_libraries(make-torch-layer PRIVATE test_support)
add_custom_target(cluster-fixtures DEPENDS simulated_nvml idle make-torch-layer)
