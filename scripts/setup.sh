#!/usr/bin/env bash
# Installs whatever is missing for one job: build, demo, test, flows, lint, bench, wheel or sanitize.
set -euo pipefail
cd "$(dirname "$0")/.."

job=${1:-build}
packages=(libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools clang-22 lld-22 liblld-22-dev
  libzstd-dev zlib1g-dev cmake ninja-build ccache python3-dev python3-venv)
[[ $(uname -m) != x86_64 ]] || packages+=(g++-aarch64-linux-gnu)
commands=(llvm-config-22 clang++-22 ld.lld-22 cmake ninja ccache)
extras=
case $job in
build | flows) ;;
demo) extras='[onnxruntime]' ;;
bench) extras='[bench]' ;;
wheel) extras='[wheel]' ;;
test)
  packages+=(libgtest-dev qemu-user)
  extras='[test]'
  ;;
lint)
  packages+=(clang-format-22 clang-tidy-22)
  commands+=(clang-format-22 run-clang-tidy-22)
  extras='[lint]'
  ;;
sanitize) packages+=(libgtest-dev libclang-rt-22-dev) ;;
*)
  echo "usage: $0 build|demo|test|flows|lint|bench|wheel|sanitize" >&2
  exit 2
  ;;
esac

explain() {
  cat >&2 <<END
mlir-scatter: $1

It needs MLIR, LLVM, clang and lld 22, with their headers and shared libraries; CMake 3.25 or later,
Ninja and ccache; and Python 3.11 or later with its headers. On Debian 12, or with LLVM's own apt
packages:

  apt-get install ${packages[*]}

docs/install.md shows how to build with another toolchain.
END
  exit 1
}

install_packages() {
  local missing=() sudo=()
  for package in "${packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || explain "cannot install ${missing[*]} without root"
    sudo=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # One unreachable source need not stop the rest.
  "${sudo[@]}" apt-get update -qq || true
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}" ||
    explain "apt could not install ${missing[*]}"
}

check_commands() {
  for command in "${commands[@]}"; do
    command -v "$command" >/dev/null || explain "cannot find $command"
  done
}

create_venv() {
  for python in ${PYTHON:-python3 python3.13 python3.12 python3.11 /usr/bin/python3}; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      "$python" -m venv .venv
      return
    fi
  done
  explain "cannot find Python 3.11 or later"
}

# The package is installed as a link to python/, where CMake puts the extension module.
install_python_packages() {
  [[ -x .venv/bin/pip ]] || create_venv
  local stamp=.venv/installed$extras state
  state="$PWD $(cat pyproject.toml scripts/constraints.txt | cksum)"
  [[ $(cat "$stamp" 2>/dev/null) != "$state" ]] || return 0
  echo "Installing mlir-scatter$extras into .venv"
  local pip=(.venv/bin/python -m pip install --quiet --disable-pip-version-check
    --constraint scripts/constraints.txt)
  "${pip[@]}" scikit-build-core nanobind numpy py-rattler
  "${pip[@]}" --no-build-isolation --config-settings wheel.cmake=false \
    --config-settings wheel.py-api=py3 --config-settings editable.mode=inplace --editable ".$extras"
  echo "$state" >"$stamp"
}

# IREE and torch-mlir each bring an MLIR of their own, and are only run as commands.
install_peers() {
  cmp -s scripts/peers.txt build/peers/installed && return 0
  echo "Installing IREE and torch-mlir into build/peers"
  .venv/bin/python -m venv --clear build/peers
  build/peers/bin/pip install --quiet --disable-pip-version-check --requirement scripts/peers.txt
  cp scripts/peers.txt build/peers/installed
}

if grep -qx 'ID=debian' /etc/os-release 2>/dev/null; then
  install_packages
fi
check_commands
install_python_packages
[[ $job != flows ]] || install_peers
