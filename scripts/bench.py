"""Run the benchmarks of bench/ and print one Markdown table of ratios beside their targets."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.target import ROW_PREFIX, Row

ROOT = Path(__file__).resolve().parents[1]
_SECONDS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "us": 1e-6, "ns": 1e-9}
_SETTINGS_IN_NAME = re.compile(r"/((real|manual|process)_time|(iterations|repeats|min_time):[^/]*)")
_SCALES = {"s": _SECONDS, "B": {"GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1.0}}


def rows_of_results(results: dict[str, Any]) -> Iterator[Row]:
    """Read the targets that a Google Benchmark program declared, and its times for them."""
    seconds = {}
    for run in results["benchmarks"]:
        if run.get("error_occurred"):
            raise ValueError(f"{run['run_name']}: {run['error_message']}")
        if run.get("aggregate_name") == "median":
            rate = run.get("items_per_second")
            name = _SETTINGS_IN_NAME.sub("", run["run_name"])
            seconds[name] = 1 / rate if rate else run["real_time"] * _SECONDS[run["time_unit"]]
            seconds[run["run_name"]] = seconds[name]
    for key, value in results["context"].items():
        if key.startswith(ROW_PREFIX):
            ours, baseline, kind, limit = value.split("\t")
            if missing := {ours, baseline} - seconds.keys():
                raise ValueError(f"no benchmark is named {' or '.join(sorted(missing))}")
            title = key.removeprefix(ROW_PREFIX)
            limits = {kind: float(limit)} if limit else {}
            yield Row(title, seconds[ours], seconds[baseline], baseline, "s", **limits)


def _run_program(program: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["out=results.json", "repetitions=15", "min_time=0.2"]
        flags += ["enable_random_interleaving=true", "display_aggregates_only=true"]
        command = [str(program), *(f"--benchmark_{flag}" for flag in flags)]
        subprocess.run(command, check=True, stdout=sys.stderr, cwd=folder)
        yield from rows_of_results(json.loads(Path(folder, "results.json").read_text()))


def _run_script(script: Path) -> Iterator[Row]:
    command = [sys.executable, "-m", f"bench.{script.stem}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        for line in process.stdout or ():
            if line.startswith(ROW_PREFIX):
                yield Row(**json.loads(line.removeprefix(ROW_PREFIX)))
            else:
                sys.stderr.write(line)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _quantity(value: float, unit: str) -> str:
    scales = _SCALES.get(unit, {unit: 1.0})
    name = next((name for name, scale in scales.items() if abs(value) >= scale), [*scales][-1])
    return f"{_number(value / scales[name])} {name}"


def format_row(row: Row) -> str:
    if row.at_least is not None:
        ratio = row.baseline / row.ours if row.ours > 0 else float("inf")
        verdict = [f"{_number(ratio)} x the speed", f"at least {row.at_least:g}"]
        verdict.append("met" if ratio >= row.at_least else "**missed**")
    else:
        ratio = row.ours / row.baseline
        verdict = [f"{_number(ratio)} x", "none", ""]
        if row.at_most is not None:
            verdict[1:] = (
                f"at most {row.at_most:g}",
                "met" if ratio <= row.at_most else "**missed**",
            )
    baseline = f"{row.baseline_name}: {_quantity(row.baseline, row.unit)}"
    cells = [row.title, _quantity(row.ours, row.unit), baseline, *verdict]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def main() -> int:
    patterns = ("*_bench.cc", "*_bench.py", "*_peer.py")
    sources = sorted(file for pattern in patterns for file in (ROOT / "bench").glob(pattern))
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="part of a benchmark's file name")
    names = parser.parse_args().names
    for name in names:
        if not any(name in file.name for file in sources):
            parser.error(f"{name} matches none of {', '.join(file.name for file in sources)}")
    for variable in [variable for variable in os.environ if variable.startswith("OPSCOPE_")]:
        del os.environ[variable]

    rows: list[Row] = []
    failures = []
    for file in sources:
        if names and not any(name in file.name for name in names):
            continue
        print(f"== {file.name}", file=sys.stderr, flush=True)
        program = ROOT / "build/bench" / file.stem
        try:
            rows.extend(_run_script(file) if file.suffix == ".py" else _run_program(program))
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            failures.append(f"{file.name} failed: {error}")

    print(f"\n{_machine()}\n\n| Measure | opscope | Baseline | Ratio | Target | |")
    print("|---|--:|---|--:|---|---|", *map(format_row, rows), sep="\n", flush=True)
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
