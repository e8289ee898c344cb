# shellcheck shell=bash
# Makes images without a Docker daemon. Sourced.

# make_layout DIR LAYER_TAR...: an OCI layout with one image, DIR:image.
make_layout() {
  local layout=$1 layer
  shift
  umoci init --layout "$layout"
  umoci new --image "$layout:image"
  for layer; do umoci raw add-layer --image "$layout:image" "$layer"; done
}

# copy_libraries ROOTFS FILE...: copies the shared libraries that the files need to the same paths in ROOTFS.
copy_libraries() {
  local rootfs=$1 library
  shift
  while read -r library; do
    install -D "$library" "$rootfs$library"
  done < <(ldd "$@" | grep -o '/[^ ]* (0x' | cut -d' ' -f1 | sort -u)
  # Since glibc 2.34 these are stubs that nothing here links, but NVML and other older binaries still name them.
  for library in libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1; do
    install -D "/lib/$(uname -m)-linux-gnu/$library" "$rootfs/lib/$(uname -m)-linux-gnu/$library"
  done
}
