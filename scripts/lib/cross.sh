# shellcheck shell=bash disable=SC2154
# Builds for another CPU architecture. Sourced after setup.sh, whose variables it uses.

own_architecture=$(dpkg --print-architecture)

# unpack_package FILE DIR: with as much of dpkg's database as packages.sh reads.
unpack_package() {
  local database=$2/var/lib/dpkg
  mkdir -p "$database/info"
  dpkg-deb --vextract "$1" "$2" >"$database/info/$(dpkg-deb --field "$1" Package).list"
  printf '%s\nStatus: install ok installed\n\n' "$(dpkg-deb --field "$1")" >>"$database/status"
}

# install_sysroot ARCHITECTURE DIR: Debian's packages are unpacked and not installed, since some of them would replace
# this machine's own.
install_sysroot() {
  [[ $(cat "$2/.made-from" 2>/dev/null) != "${build_libraries[*]}" ]] || return 0
  say "Fetching Debian's libraries for $1"
  local package link
  rm -rf "$2" && mkdir -p "$2/.apt/lists/partial"
  touch "$2/.apt/status"
  local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "Dir::State=$2/.apt"
    -o "Dir::State::status=$2/.apt/status" -o "Dir::Cache=$2/.apt" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends libc-bin libc6-dev "${build_libraries[@]}"
  for package in "$2"/.apt/archives/*.deb; do unpack_package "$package" "$2"; done
  rm -rf "$2/.apt"
  while read -r link; do ln -sfnr "$2$(readlink "$link")" "$link"; done < <(find "$2" -lname '/*')
  echo "${build_libraries[*]}" >"$2/.made-from"
}

# use_architecture amd64|arm64: from now on `build` builds for it. Sets `machine` to its name in uname's terms, and
# `sysroot` to where its libraries are, which is empty for this machine's own.
use_architecture() {
  machine=$(uname -m) sysroot=
  [[ $1 != "$own_architecture" ]] || return 0
  case $1 in
    amd64) machine=x86_64 ;;
    arm64) machine=aarch64 ;;
    *) die "cannot build for \"$1\", only for amd64 and arm64" ;;
  esac
  sysroot=$cache_dir/sysroot-$1
  build_dir=$build_dir/$1
  install_packages "g++-${machine/_/-}-linux-gnu" qemu-user
  install_sysroot "$1" "$sysroot"
  [[ -e $build_dir/build.ninja ]] ||
    configure --toolchain "$root/cmake/cross.cmake" "-DCMAKE_SYSTEM_PROCESSOR=$machine" "-DCMAKE_SYSROOT=$sysroot"
}

# install_program FROM TO: without its symbols.
install_program() { install -D --strip "--strip-program=${sysroot:+$machine-linux-gnu-}strip" "$1" "$2"; }
