"""Being in a process, however we got there, breaks none of its other libraries."""

import json
import signal

import pytest

from tests.support import RUNTIME, host, report, run, run_python

# How opscope arrives: lines of Python, and variables.
ARRIVALS = {
    "preloaded": ("", {"LD_PRELOAD": RUNTIME, "TEST_SITE_DIR": None}),
    "imported": ("import opscope", {}),
    "private": (f"ctypes.CDLL({str(RUNTIME)!r})", {"TEST_SITE_DIR": None}),
    "global": (f"ctypes.CDLL({str(RUNTIME)!r}, ctypes.RTLD_GLOBAL)", {"TEST_SITE_DIR": None}),
}
THROW = f"print(ctypes.CDLL({str(host('libthrower.so'))!r}).ThrowAndCatch(5))"
MAPPED = "open('/proc/self/maps').read()"
ENGINE_IS_LOADED = f"assert 'libopscope_engine' in {MAPPED}"


def run_lines(*lines, **keywords):
    return run_python("-c", "\n".join(["import ctypes, json", *lines]), **keywords)


@pytest.mark.parametrize("arrival", ARRIVALS)
def test_a_throw_in_an_unrelated_extension_is_caught(arrival, runs):
    load, variables = ARRIVALS[arrival]
    result = run_lines(load, ENGINE_IS_LOADED, THROW, OPSCOPE_DIR=runs, **variables)
    assert (result.stdout, result.stderr) == ("5\n", "")


def test_that_throw_aborts_after_a_library_with_libunwind_ahead_of_libgcc():
    load = f"ctypes.CDLL({str(host('libunwind_first.so'))!r})"
    run_lines(load, THROW, status=(-signal.SIGABRT, -signal.SIGSEGV))


@pytest.mark.parametrize("arrival", ARRIVALS)
def test_none_of_our_dependencies_enters_the_global_scope(arrival, runs):
    load, variables = ARRIVALS[arrival]
    symbols = ["unw_backtrace", "dwfl_begin", "_ZN3hwy16SupportedTargetsEv", "opscope_engine"]
    engine = str(RUNTIME.with_name("libopscope_engine.so"))
    result = run_lines(
        load,
        ENGINE_IS_LOADED,
        f"assert 'protobuf' not in {MAPPED} and 'grpc' not in {MAPPED}",
        f"scopes = ctypes.CDLL(None), ctypes.CDLL({engine!r})",
        f"print(json.dumps([[s for s in {symbols} if hasattr(scope, s)] for scope in scopes]))",
        OPSCOPE_DIR=runs,
        **variables,
    )
    assert json.loads(result.stdout) == [[], symbols]


def test_the_front_needs_only_the_languages_libraries():
    lines = run("readelf", "--dynamic", RUNTIME).stdout.splitlines()
    needed = {line.split("[")[1].split(".so")[0] for line in lines if "(NEEDED)" in line}
    assert "libc" in needed
    allowed = {"libc", "libm", "libdl", "libpthread", "libstdc++", "libgcc_s"}
    assert {name for name in needed - allowed if not name.startswith("ld-linux")} == set()


TORCH = """
import torch
print(float((torch.ones(2, 3) @ torch.ones(3, 2)).sum()))
try:
    torch.ones(2, 3) @ torch.ones(2, 3)
except RuntimeError:
    print("caught")
"""
TENSORFLOW = """
import tensorflow as tf
print(float(tf.reduce_sum(tf.ones([2, 3]) @ tf.ones([3, 2]))))
try:
    tf.ones([2, 3]) @ tf.ones([2, 3])
except tf.errors.InvalidArgumentError:
    print("caught")
"""


@pytest.mark.parametrize(
    ("env", "program"),
    [("tensorflow", TENSORFLOW), ("torch", TORCH), ("torch_conda", TORCH)],
    ids=["tensorflow", "torch", "torch_conda"],
)
def test_frameworks_work_with_the_runtime_preloaded_and_recording(env, program, runs):
    # Without the .pth file nothing hooks the framework: this is about loading alone.
    variables = ARRIVALS["preloaded"][1]
    record = f"ctypes.CDLL({str(host('librecords_on_load.so'))!r})"
    result = run_lines(program, record, env=env, OPSCOPE_DIR=runs, timeout=300, **variables)
    assert result.stdout == "12.0\ncaught\n"
    assert report("info", runs)["ops_recorded"] == 1
