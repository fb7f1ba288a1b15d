# shellcheck shell=bash disable=SC2154
# The work of `./dev ports`: other compilers, libraries and processors than those of CI.

# check_port FOLDER PYTEST_ARG...
check_port() {
  ctest --test-dir "$1" --parallel 2 --output-on-failure --no-tests=error --label-regex runtime
  TEST_BUILD_DIR=$root/$1 "$python" -m pytest -q -n 2 --dist loadfile tests/engine tests/traceback \
    "${@:2}"
}

# check_native_port FOLDER [TESTS_LEFT_OUT]
# A build for this processor has more to show: Python, other writers' dumps, and what it loads.
check_native_port() {
  check_port "$1" tests/demo tests/compatibility tests/linking -k "not (frameworks${2:+ or $2})"
}

# For a build with libraries of its own, which must not find those unpacked for this system.
configure_foreign() { PKG_CONFIG_PATH='' configure "$@"; }

# Also the one build in which each source must compile by itself.
port_clang() {
  configure build-clang -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
    -DCMAKE_CXX_FLAGS=-Werror -DOPSCOPE_UNITY=OFF
  cmake --build build-clang
  check_native_port build-clang
}

port_conda() {
  local prefix
  prefix=$("$python" scripts/environments.py conda)
  PATH=$prefix/bin:$PATH configure_foreign build-conda \
    -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ \
    -DCMAKE_CXX_FLAGS=-Werror "-DCMAKE_PREFIX_PATH=$prefix" "-DPython_EXECUTABLE=$prefix/bin/python"
  PATH=$prefix/bin:$PATH cmake --build build-conda
  # conda-forge has no Zydis, and so no traps; and its libunwind does not break throws.
  PATH=$prefix/bin:$PATH check_native_port build-conda "knows_nothing_of or that_throw_aborts"
}

port_aarch64() {
  install_packages "${aarch64_packages[@]}"
  local package libraries=(libc6-dev libstdc++6 libunwind-dev) sysroot=$root/build-aarch64/sysroot
  for package in "${build_packages[@]}" "${test_packages[@]}"; do
    case $package in
      python3-dev | libopenmpi-dev) ;;
      *-dev) libraries+=("$package") ;;
    esac
  done
  # With no package taken for installed, all that they depend on comes too.
  unpack_packages "$sysroot" -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
    -o Dir::State::status=/dev/null -- "${libraries[@]}"
  configure_foreign build-aarch64 --toolchain "$root/cmake/aarch64.toolchain.cmake" \
    "-DCMAKE_SYSROOT=$sysroot" -DCMAKE_CXX_FLAGS=-Werror -DCMAKE_DISABLE_FIND_PACKAGE_Python=ON \
    -DOPSCOPE_GRPC=OFF
  cmake --build build-aarch64 --target runtime_unit_tests calculator engine_scenarios early_handler \
    late_op crashing_{host,stranger} throwing_{host,plugin} other_plugin own_interpreter_host
  # This processor's command reads what the other one records.
  cmake --build build --target opscope_command
  mkdir -p build-aarch64/bin
  ln -sfr build/bin/opscope build-aarch64/bin/
  # These tests start programs for this processor, or ones that qemu cannot start from within.
  local left_out="under_python or relative_path or however_the_program or opscope_run"
  left_out+=" or needs_no_program"
  # qemu has threads of its own, ignores memory limits and does not show a pending SIGSEGV.
  left_out+=" or no_thread or footprint or raw_frames or HandlerRaises"
  TEST_QEMU=qemu-aarch64 QEMU_LD_PREFIX=$sysroot GTEST_FILTER='-*FourBillion*' TEST_CAPTURES=50000 \
    check_port build-aarch64 -k "not ($left_out)"
}
