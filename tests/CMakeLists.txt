# Nothing here lands in bin/, which the container image is made from.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Tests spend their time compiling, not running.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

if(CMAKE_CXX_FLAGS MATCHES -fsanitize=thread)
  set(locks ${CMAKE_CURRENT_SOURCE_DIR}/support/visible_locks.cc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${locks})
  file(READ ${locks} source)
  string(REGEX MATCHALL "_ZN[A-Za-z0-9_]+" wraps "${source}")
  list(TRANSFORM wraps PREPEND LINKER:--wrap=)
  target_sources(cudagate_base PRIVATE ${locks})
  target_link_options(cudagate_base INTERFACE ${wraps})
endif()

add_library(test_support STATIC support/binaries.cc support/fake_api.cc support/layers.cc support/scratch.cc)
target_link_libraries(test_support PUBLIC cudagate_image cudagate_kube cudagate_serve)

add_library(simulated_nvml MODULE simulated_nvml/nvml.cc)
set_target_properties(simulated_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1)
add_library(simulated_cuda MODULE simulated_nvml/cuda.cc)
set_target_properties(simulated_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
# A driver that lacks every symbol that the plugin can do without.
add_library(old_nvml MODULE simulated_nvml/nvml.cc)
target_link_options(old_nvml PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/simulated_nvml/old.map)
add_executable(rival-plugin support/rival_plugin.cc)
target_link_libraries(rival-plugin PRIVATE cudagate_plugin)
add_executable(idle support/idle.cc)
# A sanitizer's runtime cannot be linked statically.
target_compile_options(idle PRIVATE -fno-sanitize=all)
target_link_options(idle PRIVATE -static -fno-sanitize=all)
add_executable(load-libcuda support/load_libcuda.cc)
target_compile_options(load-libcuda PRIVATE -fno-sanitize=all)
target_link_options(load-libcuda PRIVATE -fno-sanitize=all)
add_executable(make-torch-layer support/make_torch_layer.cc)
target_link_libraries(make-torch-layer PRIVATE test_support)
add_executable(test-child support/test_child.cc)
target_link_libraries(test-child PRIVATE cudagate_image)
add_custom_target(cluster-fixtures DEPENDS simulated_nvml simulated_cuda idle load-libcuda make-torch-layer rival-plugin)

find_path(NVML_INCLUDE_DIR nvml.h)
if(NVML_INCLUDE_DIR)
  add_library(nvml_api_check OBJECT machine/nvml_api_check.cc)
  target_include_directories(nvml_api_check SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
endif()

find_package(GTest REQUIRED)
include(GoogleTest)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main)
  target_compile_definitions(${name} PRIVATE SIMULATED_NVML="$<TARGET_FILE:simulated_nvml>"
    SIMULATED_CUDA="$<TARGET_FILE:simulated_cuda>"
    OLD_NVML="$<TARGET_FILE:old_nvml>" TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
  add_dependencies(${name} simulated_nvml simulated_cuda old_nvml)
  gtest_discover_tests(${name} DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

# One program for the judge and the scanner, and one for the daemons, whose libraries are slow to load.
sources_in(base compat image stacks)
add_test_program(core_tests ${sources})
target_compile_definitions(core_tests PRIVATE TEST_CHILD="$<TARGET_FILE:test-child>")
add_dependencies(core_tests test-child)

sources_in(kube machine plugin serve policy cluster inspector webhook)
list(FILTER sources EXCLUDE REGEX "/(nvml_api_check|(queue_)?simulation_test)\\.cc$")
add_test_program(daemon_tests fuzz/image_targets.cc fuzz/seeds_test.cc fuzz/targets.cc ${sources})
target_link_libraries(daemon_tests PRIVATE cudagate_documents cudagate_inspector cudagate_plugin cudagate_webhook)
target_compile_definitions(daemon_tests PRIVATE CUDA_CHILD="$<TARGET_FILE:cudagate-plugin>")
add_dependencies(daemon_tests cudagate-plugin)

# The one test that spends its time running.
add_test_program(simulation policy/queue_simulation_test.cc policy/simulation_test.cc)
target_compile_options(simulation PRIVATE -O2)
target_link_libraries(simulation PRIVATE cudagate_policy)

add_subdirectory(cli)
add_subdirectory(fuzz)
add_subdirectory(gpu)
