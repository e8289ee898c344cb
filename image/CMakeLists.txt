# Linked statically, libarchive brings only its tar reader; the shared one would bring libxml2 and ICU's 30 MB.
find_library(LIBARCHIVE libarchive.a REQUIRED)
find_package(ZLIB REQUIRED)

add_library(cudagate_image STATIC
  access.cc backoff.cc binaries.cc content.cc credential_provider.cc credentials.cc docker_archive.cc elf.cc elf_file.cc
  excerpts.cc fatbin.cc file_facts.cc inflate.cc inventory.cc layer.cc layer_record.cc layout.cc loader_config.cc
  manifest.cc pipe.cc profile.cc python_sites.cc reference.cc registry.cc scan.cc scripts.cc tar.cc tree.cc)
target_link_libraries(cudagate_image PUBLIC cudagate_compat cudagate_http ${LIBARCHIVE} ZLIB::ZLIB PkgConfig::INFLATE)
