# shellcheck shell=bash
# Makes images without a Docker daemon. Sourced.

# add_image DIR:TAG LAYER_TAR...
add_image() {
  local layer
  umoci new --image "$1"
  for layer in "${@:2}"; do umoci raw add-layer --image "$1" "$layer"; done
}

# make_layout DIR LAYER_TAR...: an OCI layout with one image, DIR:image.
make_layout() {
  umoci init --layout "$1"
  add_image "$1:image" "${@:2}"
}

# add_manifest DIR manifest|index: stores standard input in the layout, and prints the members of its descriptor.
add_manifest() {
  local digest
  cat >"$1/new"
  digest=$(sha256sum "$1/new" | cut -d' ' -f1)
  printf '"mediaType": "application/vnd.oci.image.%s.v1+json", "digest": "sha256:%s", "size": %d' \
    "$2" "$digest" "$(stat -c %s "$1/new")"
  mv "$1/new" "$1/blobs/sha256/$digest"
}

# make_index DIR ARCHITECTURE...: replaces the images that have these names for tags with one index of them.
make_index() {
  local architecture entries='' index
  for architecture in "${@:2}"; do
    entries+="{$(skopeo inspect --raw "oci:$1:$architecture" | add_manifest "$1" manifest), "
    entries+="\"platform\": {\"os\": \"linux\", \"architecture\": \"$architecture\"}},"
  done
  local form='{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": [@]}'
  index=$(add_manifest "$1" index <<<"${form/@/${entries%,}}")
  echo "${form/@/"{$index}"}" >"$1/index.json"
}

# copy_libraries ROOTFS FILE...: copies the shared libraries that the files need to the same paths in ROOTFS. After
# use_architecture, they come from its sysroot.
copy_libraries() {
  local rootfs=$1 from=${sysroot:-} directory=/lib/${machine:-$(uname -m)}-linux-gnu list=(ldd) file library
  [[ -z $from ]] || list=("qemu-$machine" -L "$from" -E LD_TRACE_LOADED_OBJECTS=1)
  while read -r library; do
    install -D "$from$library" "$rootfs$library"
  done < <(for file in "${@:2}"; do "${list[@]}" "$file"; done | grep -o '/[^ ]* (0x' | cut -d' ' -f1 | sort -u)
  # Since glibc 2.34 these are stubs that nothing here links, but NVML and other older binaries still name them.
  for library in libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1; do
    install -D "$from$directory/$library" "$rootfs$directory/$library"
  done
}
