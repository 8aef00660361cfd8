# shellcheck shell=bash
# What both CI scripts need.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"
cd "$root" || exit

if [[ -d $root/../shared/data ]]; then export TALUS_TEST_DATA=${TALUS_TEST_DATA:-$root/../shared/data}; fi
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
stage() { say "[$((SECONDS / 60)) min] $*"; }

# Builds the target $2 of the preset $1, against the Kokkos in $3. The variable build_folder may name another folder.
build_preset() {
  local folder=${build_folder:-build-$1}
  quietly cmake --preset "$1" -B "$folder" "-DKokkos_ROOT=$3" -DTALUS_WERROR=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:4}"
  cmake --build "$folder" --parallel "$jobs" --target "$2"
}

# Builds the target $1 for CUDA, with nvcc's warnings and register spills as errors, against the Kokkos in $2.
# If that is empty, it takes Debian's. Further arguments go to CMake.
build_for_cuda() {
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
  command -v nvcc >/dev/null || die "the CUDA build needs nvcc on PATH"
  local kokkos
  kokkos=${2:-$(scripts/build-kokkos cuda)}
  # 20208 is about long double in the headers of libraries, and 1675 about a pragma in nanobind.
  NVCC_APPEND_FLAGS='--Werror all-warnings --diag-suppress 20208,1675 -Xptxas --warn-on-spills,--warning-as-error' \
    build_preset cuda "$1" "$kokkos" "-DCMAKE_CXX_COMPILER=$kokkos/bin/nvcc_wrapper" "${@:3}"
}
