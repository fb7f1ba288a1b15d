"""clang-tidy, remembering outside the checkout which sources have passed."""

import functools
import hashlib
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.environments import CACHE, environment

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"

_TORCH_ADAPTER = ROOT / "interp_hooks/torch/adapter.cc"
_PASSED = CACHE / "clang-tidy"
_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)
# Warnings are the compiler's job, and the flags are GCC's.
_COMMAND = ["clang-tidy", "--quiet", "--extra-arg=-w", "--extra-arg=-Qunused-arguments"]


@functools.cache
def _direct_includes(file: Path) -> list[Path]:
    folders = (file.parent, ROOT, ROOT / "include", BUILD / "generated")
    names = map(os.fsdecode, _INCLUDE.findall(file.read_bytes()))
    return [path.resolve() for name in names for at in folders if (path := at / name).is_file()]


def _with_headers(source: Path) -> list[Path]:
    """The source and every header of the project that it may include."""
    files = [source]
    for file in files:
        files.extend(header for header in _direct_includes(file) if header not in files)
    return files


def _generate_headers() -> None:
    ninja = ["ninja", "-C", str(BUILD), "--quiet"]
    outputs = subprocess.check_output(
        [*ninja, "-t", "targets", "rule", "CUSTOM_COMMAND"], text=True
    )
    if headers := [output for output in outputs.splitlines() if output.endswith((".h", ".inc"))]:
        subprocess.run([*ninja, *headers], check=True)


def _torch_flags() -> list[str]:
    """For the PyTorch adapter, which the build leaves to its first use."""
    (headers,) = environment("torch").glob("lib/python3*/site-packages/torch/include")
    return ["-std=c++20", f"-I{ROOT / 'include'}", "-isystem", str(headers)]


def check(files: list[Path]) -> bool:
    """Check those of `files` that the build compiles, and each header through one includer."""
    _generate_headers()
    database = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    sources = [file for file in files if file in commands]
    if any(file.is_relative_to(_TORCH_ADAPTER.parent) for file in files):
        commands[_TORCH_ADAPTER] = " ".join(_torch_flags())
        sources.append(_TORCH_ADAPTER)
    for header in (file for file in files if file.suffix == ".h"):
        candidates = (source for source in [*sources, *commands] if BUILD not in source.parents)
        includer = next((source for source in candidates if header in _with_headers(source)), None)
        if includer is not None and includer not in sources:
            sources.append(includer)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).splitlines()[:2]
    settings = [*version, *_COMMAND, (ROOT / ".clang-tidy").read_text()]

    def check_source(source: Path) -> bool:
        inputs = [*settings, commands[source].replace(str(ROOT), "")]
        inputs += [file.read_text(errors="backslashreplace") for file in _with_headers(source)]
        stamp = _PASSED / hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
        if stamp.exists():
            return True
        flags = ["--", *_torch_flags()] if source == _TORCH_ADAPTER else ["-p", str(BUILD)]
        command = [*_COMMAND, str(source), *flags]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode == 0:
            stamp.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    _PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(check_source, sources))
    return all(passed)
