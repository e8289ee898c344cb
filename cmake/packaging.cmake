# What `cmake --install` and `cpack` add to the command line. The daemons ship in the container image.

file(GENERATE OUTPUT completion.bash CONTENT "source <(cudagate completion bash)\n")
install(FILES ${PROJECT_BINARY_DIR}/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
  RENAME cudagate)
install(DIRECTORY docs/ examples TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The cudagate authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells whether an image's CUDA code runs on a cluster's GPUs")
set(CPACK_PACKAGE_DESCRIPTION
  "The cudagate command line, which is also a kubectl plugin. It reads what a
container image contains, and judges it against a GPU and driver, or against
the nodes of a Kubernetes cluster.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
