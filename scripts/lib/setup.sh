# shellcheck shell=bash
# Installs what the scripts need, and builds. Sourced; each function does nothing if its work is done.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
build_dir=${CUDAGATE_BUILD_DIR:-$root/build}
cache_dir=${CUDAGATE_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/cudagate}
export CUDAGATE_BUILD_DIR=$build_dir CUDAGATE_CACHE_DIR=$cache_dir
# shellcheck disable=SC2034
version=$(sed -n 's/^appVersion: //p' "$root/charts/cudagate/Chart.yaml")

say() { printf '\n== %s\n' "$*"; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo --preserve-env=CUDAGATE_BUILD_DIR,CUDAGATE_CACHE_DIR env "PATH=$PATH:/usr/sbin:/sbin" "$@"; fi
}

install_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  # Debian starts a daemon when it installs one, and these must run only in the sandbox, if at all.
  local policy=/usr/sbin/policy-rc.d status=0
  if [[ -e $policy ]]; then policy=; else printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$policy"; fi
  as_root apt-get update -qq &&
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    status=$?
  [[ -z $policy ]] || as_root rm "$policy"
  for package in "${missing[@]}"; do
    if [[ -d /run/systemd/system && $package =~ ^(etcd|containerd|docker-registry|prometheus$) ]]; then
      as_root systemctl disable "${package%-server}"
    fi
  done
  return "$status"
}

# py-rattler, from the makers of pixi, installs conda's packages.
rattler_dir=$cache_dir/py-rattler-0.28.0
install_rattler() {
  [[ ! -d $rattler_dir/rattler ]] || return 0
  install_packages ca-certificates python3-pip
  /usr/bin/python3 -m pip install --quiet --root-user-action=ignore --only-binary=:all: --target "$rattler_dir" \
    "py-rattler==${rattler_dir##*-}"
}

# conda_environment NAME [--no-deps] SPEC...: makes $cache_dir/NAME from conda-forge.
conda_environment() {
  local prefix=$cache_dir/$1
  shift
  [[ $(cat "$prefix/.made-from" 2>/dev/null) != "$*" ]] || return 0
  say "Installing $* from conda-forge"
  install_rattler
  rm -rf "$prefix"
  PYTHONPATH=$rattler_dir XDG_CACHE_HOME=$cache_dir \
    /usr/bin/python3 -B "$root/scripts/lib/conda_environment.py" "$prefix" "$@"
  echo "$*" >"$prefix/.made-from"
}

build_libraries=(libabsl-dev libarchive-dev libboost1.81-dev libcli11-dev libcurl4-openssl-dev libgrpc++-dev libisal-dev
  libprotobuf-dev libssl-dev libzstd-dev nlohmann-json3-dev zlib1g-dev libtomlplusplus-dev prometheus-cpp-dev
  libseccomp-dev libsimdjson-dev libyaml-cpp-dev libgmock-dev libgtest-dev)

install_build_tools() {
  install_packages ca-certificates cmake g++ ninja-build pkgconf protobuf-compiler protobuf-compiler-grpc \
    "${build_libraries[@]}"
}

install_cluster_tools() {
  install_packages busybox-static containerd containernetworking-plugins docker-registry etcd-server iproute2 \
    openssl runc skopeo umoci
  if ! hash kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl helm 2>/dev/null; then
    conda_environment kubernetes kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 kubernetes-helm
    export PATH=$cache_dir/kubernetes/bin:$PATH
  fi
}

install_helm() {
  hash helm 2>/dev/null && return
  conda_environment helm kubernetes-helm
  export PATH=$cache_dir/helm/bin:$PATH
}

install_lint_tools() {
  install_packages clang-format-19 clang-tidy-19 git libclang-rt-19-dev mypy shellcheck
  install_rattler
  conda_environment ruff ruff=0.16
  conda_environment actionlint actionlint=1.7
}

# The oldest Kubernetes and Helm that the chart supports, ahead of any others on PATH.
install_oldest_cluster_tools() {
  conda_environment kubernetes-oldest kubernetes-server=1.30 kubernetes-node=1.30 kubernetes-client=1.30 kubernetes-helm=3
  export PATH=$cache_dir/kubernetes-oldest/bin:$PATH
}

# A unity build, because most of a file's compile time goes to the same few headers.
configure() {
  install_build_tools
  if [[ ! -e $build_dir/build.ninja ]] || (($# > 0)); then
    cmake -S "$root" -B "$build_dir" -G Ninja -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=32 "$@" >/dev/null
  fi
}

# The oracles of the unit tests: cuobjdump, ptxas, fatbinary and nvml.h.
install_cuda_tools() {
  conda_environment cuda-tools cuda-cuobjdump=12.9 cuda-nvcc-tools=12.9 cuda-nvml-dev=12.9
  configure -DNVML_INCLUDE_DIR="$cache_dir/cuda-tools/targets/$(uname -m)-linux/include"
}

# build [TARGET...]
build() {
  configure
  say "Building"
  cmake --build "$build_dir" --parallel "$(nproc)" --target "${@:-all}"
}

# build_preset PRESET [TARGET...]: builds in build/PRESET, as CMakePresets.json says.
build_preset() {
  local targets=("${@:2}")
  install_build_tools
  install_packages clang-19 libclang-rt-19-dev llvm-19
  say "Building with $1"
  cmake -S "$root" --preset "$1" >/dev/null
  cmake --build "$root/build/$1" --parallel "$(nproc)" --target "${targets[@]:-all}"
}

# Runs a command in a new sandbox cluster, whose files are kept only if the command fails.
in_sandbox() {
  local scratch
  scratch=$(mktemp -d /var/tmp/cudagate.XXXXXX)
  as_root "$root/scripts/sandbox-cluster" "$scratch/cluster" "$@" || die "failed; the cluster's logs are in $scratch/cluster/log"
  as_root rm -rf "$scratch"
}
