"""Building the model from many Caliper files, against caliper-reader parsing them."""

import random
import sys
import tempfile
import time
from pathlib import Path

from bench.target import Row

RUNS = 10_000


def write_runs(folder: Path) -> None:
    """Like a nightly LULESH profile: 19 regions, 27 metadata keys, 12 KB."""
    from tests.model.cali_files import START, cali_text

    rng = random.Random(1)
    paths: list[tuple[str, ...]] = [("main",)]
    for i in range(18):
        paths.append((*rng.choice(paths[-3:]), f"CalcForcesOfElements{i}"))
    settings = {f"setting{i}": (i, i / 7, f"value {i}")[i % 3] for i in range(24)}
    libraries = ",".join(f"/opt/spack/linux-rhel7/package-{i}/lib64/lib{i}.so" for i in range(100))
    for i in range(RUNS):
        regions = {path: [round(rng.uniform(1, 9), 6) for _ in range(4)] for path in paths}
        text = cali_text(regions, launchdate=START + i, libraries=libraries, **settings)
        part = folder / f"part{i * 10 // RUNS}"
        part.mkdir(exist_ok=True)
        (part / f"{i}.cali").write_text(text)


def measure(folder: Path) -> None:
    import caliperreader

    from opscope import CaliReader, TreeScapeModel

    def ours(path: Path, runs: int, threads: int = 10) -> float:
        begin = time.perf_counter()
        model = TreeScapeModel(CaliReader(path, threads))
        seconds = time.perf_counter() - begin
        assert len(model) == runs and len(model[-1].perftree) == 19
        return seconds

    rounds = [
        (ours(folder, RUNS), ours(folder, RUNS, 1), ours(folder / "part0", RUNS // 10, 1))
        for _ in range(3)
    ]
    pooled, single, tenth = map(min, zip(*rounds, strict=True))
    files = [str(path) for path in folder.rglob("*.cali")]
    begin = time.perf_counter()
    for file in files:
        caliperreader.CaliperReader().read(file)
    peer = time.perf_counter() - begin

    title = f"A model of {RUNS:,} .cali runs"
    Row(title, pooled, peer, "caliper-reader", at_least=10).report()
    Row(f"{title}, one thread", single, peer, "caliper-reader", at_least=10).report()
    Row(f"{title} is linear", single, 10 * tenth, "10 times a tenth", at_most=1.5).report()


def main() -> None:
    from tests.support import ROOT, run_python

    with tempfile.TemporaryDirectory() as folder:
        write_runs(Path(folder))
        result = run_python("-m", "bench.model_bench", folder, env="caliper", cwd=ROOT, timeout=600)
    print(result.stdout, end="")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(Path(sys.argv[1]))
    else:
        main()
