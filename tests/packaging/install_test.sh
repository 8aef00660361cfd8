#!/usr/bin/env bash
# Installs Talus from a source archive and from a clone, moves it, and uses it without its sources.
# Usage: install_test.sh KOKKOS_PREFIX
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
kokkos=${1:?usage: install_test.sh KOKKOS_PREFIX}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
install_packages gfortran

# Builds the sources in the folder $1 with the further CMake options, and leaves only $1.moved.
install_and_move() {
  local name=$1 options=("-DKokkos_ROOT=$kokkos" -DTALUS_BUILD_TESTS=OFF "${@:2}")
  if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  quietly cmake -G Ninja -S "$name" -B "$name/build" "${options[@]}"
  CCACHE_BASEDIR=$scratch/$name CCACHE_NOHASHDIR=1 quietly cmake --build "$name/build" --parallel "$jobs"
  quietly cmake --install "$name/build" --prefix "$name.installed"
  mv "$name.installed" "$name.moved"
  rm -rf "$name"
}

use() {
  local prefix=$scratch/$1.moved
  "$prefix/bin/talus" --version | grep -E 'backend, Kokkos [0-9.]+, .*BLAS.*, .*MPI'
  quietly "$prefix/bin/talus" generate logreg --output "$1.data"
  quietly "$prefix/bin/talus" logreg train --train "$1.data"
  quietly cmake -G Ninja -S "$prefix/share/doc/talus/docs/examples" -B "$1.tutorials" "-DCMAKE_PREFIX_PATH=$prefix"
  quietly cmake --build "$1.tutorials"
  "$1.tutorials/02_training_loop" | grep -E 'test RMSE 0\.[56]'
  local fortran=$prefix/share/doc/talus/docs/examples/fortran
  quietly cmake -G Ninja -S "$fortran" -B "$1.fortran" "-DCMAKE_PREFIX_PATH=$prefix"
  quietly cmake --build "$1.fortran"
  "$1.fortran/09_fortran" "$fortran/viscosity.onnx" | grep 'off by at most 0'
  if ldd "$1.fortran/09_fortran" | grep libmpi; then die "a program that only predicts links MPI"; fi
}

say "A shared library, from the source archive"
quietly cmake -G Ninja -S "$root" -B packing "-DKokkos_ROOT=$kokkos"
quietly cmake --build packing --target package_source
mkdir archive
tar -xf packing/talus-*.tar.gz -C archive --strip-components=1
[[ ! -e archive/build && ! -e archive/.git ]] || die "the archive holds more than the sources"
install_and_move archive -DBUILD_SHARED_LIBS=ON  -DCMAKE_CXX_FLAGS_RELEASE=-O0 # soonest done
ldd archive.moved/bin/talus | grep "libtalus.*archive.moved"
use archive

say "A static library, from a clone"
git clone --quiet "file://$root" clone
install_and_move clone -DTALUS_WERROR=ON
use clone
