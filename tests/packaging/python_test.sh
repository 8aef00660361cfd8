#!/usr/bin/env bash
# Installs the Python package of the last commit, from a wheel and from a git URL, each into a fresh
# environment outside the checkout. Usage: python_test.sh NATIVE_TALUS_PROGRAM [FOLDER_TO_KEEP]
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
native=$(realpath "${1:?a talus program to compare with}")
work=${2:-$(mktemp -d)}
[[ -n ${2:-} ]] || trap 'rm -rf "$work"' EXIT
mkdir -p "$work"
cd "$work"

# Both builds lie equally deep in this folder, so that the second finds all in the compiler cache.
export TMPDIR=$work CCACHE_BASEDIR=$work CCACHE_NOHASHDIR=1 CMAKE_CXX_COMPILER_LAUNCHER=ccache
export TALUS_LAUNCHER="mpirun --allow-run-as-root --oversubscribe --bind-to none -n" PYTHONPATH=$root/tests/cli

# Runs the named tests of the package against the environment $1, and the program that it has brought.
try() {
  local name environment=$work/$1
  for name in "${@:2}"; do
    TALUS_PROGRAM=$environment/bin/talus "$environment/bin/python" -B "$root/tests/${name}_test.py"
  done
}

git clone --quiet "$root" source
python3 -m venv from-wheel
from-wheel/bin/pip wheel --quiet --no-deps --wheel-dir wheels ./source
rm -rf source
from-wheel/bin/pip install --quiet wheels/talus-*.whl
from-wheel/bin/python -c 'import talus; assert talus.LogisticRegression().fit([[-1], [1]], [0, 1]).predict([[2]]) == 1'
from-wheel/bin/pip install --quiet pandas mpi4py torch
TALUS_NATIVE_PROGRAM=$native try from-wheel python/{estimators,factorization,process,supervised} packaging/instructions

python3 -m venv from-git
from-git/bin/pip install --quiet "git+file://$root" pandas
try from-git python/factorization
