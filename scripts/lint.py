"""Check formatting, lint and types. Every check runs, even after one has failed."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from scripts import tidy
from scripts.environments import environment

ROOT = Path(__file__).resolve().parents[1]


def _project_files() -> list[Path]:
    if (ROOT / ".git").exists():
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
        paths = {ROOT / name for name in names}
    else:
        tops = [top for top in ROOT.iterdir() if not top.name.startswith(("build", "."))]
        paths = {*tops, *(path for top in tops for path in top.rglob("*"))}
    return sorted(path for path in paths if path.is_file())


def _is_shell(file: Path) -> bool:
    with file.open("rb") as stream:
        first_line = stream.readline(100).rstrip()
    return file.suffix == ".sh" or (first_line.startswith(b"#!") and first_line.endswith(b"sh"))


def _tool(*command: str | Path) -> Callable[[list[Path]], bool]:
    return lambda files: subprocess.run([*command, *files], cwd=ROOT).returncode == 0


def _biome(files: list[Path]) -> bool:
    return _tool(environment("biome") / "bin/biome", "lint", "--error-on-warnings")(files)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="PATH", type=Path, help="a file or a folder")
    everything = _project_files()
    files: list[Path] = []
    for path in parser.parse_args().paths or [ROOT]:
        matches = [file for file in everything if file.is_relative_to(path.resolve())]
        if not matches:
            parser.error(f"{path} holds no file of the project")
        files.extend(file for file in matches if file not in files)

    cpp = [file for file in files if file.suffix in (".c", ".cc", ".h")]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    web = [file for file in files if file.suffix in (".js", ".css")]
    tools = Path(sys.executable).parent
    checks = [
        ("clang-format", _tool("clang-format", "--dry-run", "--Werror"), cpp),
        ("ruff format", _tool(tools / "ruff", "format", "--quiet", "--diff"), python),
        ("ruff check", _tool(tools / "ruff", "check", "--quiet"), python),
        ("mypy", _tool(tools / "mypy", "--no-error-summary"), typed),
        ("shellcheck", _tool("shellcheck", "--external-sources"), list(filter(_is_shell, files))),
        ("biome", _biome, web),
        ("clang-tidy", tidy.check, cpp),
    ]
    status = 0
    for name, check, inputs in checks:
        if inputs:
            passed = check(inputs)
            print(f"{name}: {'ok' if passed else 'FAILED'}", flush=True)
            status |= not passed
    return status


if __name__ == "__main__":
    sys.exit(main())
