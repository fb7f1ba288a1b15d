# shellcheck shell=bash disable=SC2034
# The Debian packages that ./dev needs, and their installation.

build_packages=(
  ccache cmake g++ ninja-build pkgconf
  libabsl-dev libcli11-dev libcpp-httplib-dev libdw-dev libedit-dev libeigen3-dev libhwy-dev
  libprotobuf-dev libre2-dev libunwind-dev nlohmann-json3-dev protobuf-compiler python3-dev
  libgrpc++-dev protobuf-compiler-grpc  # Optional: for remote debugging.
)
test_packages=(
  binutils ca-certificates chromium chromium-driver clang gdb git make python3-venv
  libbenchmark-dev libdlpack-dev libgmock-dev libgtest-dev liblua5.4-dev
  libjemalloc2 libopenmpi-dev openmpi-bin openssl time
)
fuzz_packages=(clang libclang-rt-dev)
aarch64_packages=(g++-aarch64-linux-gnu qemu-user)
lint_packages=(clang-format clang-tidy shellcheck)

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. Going on as if it had these Debian packages: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  step "Installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # One broken source among the user's own must not stop us.
  "${apt[@]}" update || true
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
}
