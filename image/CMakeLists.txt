# Linked statically, libarchive brings only its tar reader; the shared one would bring libxml2 and ICU's 30 MB.
find_library(LIBARCHIVE libarchive.a REQUIRED)
find_package(ZLIB REQUIRED)

add_library(cudagate_image STATIC
  cloud/aws.cc cloud/aws_endpoints.cc cloud/azure.cc cloud/cloud.cc cloud/google.cc cloud/surroundings.cc
  source/access.cc source/backoff.cc source/challenge.cc source/content.cc source/credential_provider.cc
  source/credentials.cc source/docker_archive.cc source/file_cursor.cc source/layout.cc source/manifest.cc
  source/reference.cc source/referrers.cc source/registry.cc source/tar_file.cc layer/gzip.cc layer/inflate.cc
  layer/layer.cc layer/layer_record.cc layer/pipe.cc layer/tar.cc layer/tree.cc formats/elf.cc formats/elf_file.cc
  formats/excerpts.cc formats/fatbin.cc formats/file_facts.cc formats/library_strings.cc formats/package_metadata.cc
  formats/prefixed_strings.cc formats/torch_symbols.cc profile/attachment.cc profile/binaries.cc
  profile/distributions.cc profile/gpu_users.cc profile/inventory.cc profile/loader_config.cc profile/profile.cc
  profile/python_imports.cc profile/python_sites.cc profile/releases.cc profile/scan.cc profile/scripts.cc
  profile/torch_abi.cc profile/variants.cc)
target_link_libraries(cudagate_image PUBLIC cudagate_compat cudagate_http ${LIBARCHIVE} ZLIB::ZLIB PkgConfig::INFLATE)
