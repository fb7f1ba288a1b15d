"""Parts of NumPy's and SciPy's own suites have the same outcomes with recording on and off.

Run by `./dev soak suites`, or with other modules as arguments.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from tests.support import report, run_python

MODULES = [
    *(
        f"numpy._core.tests.test_{name}"
        for name in ("arrayprint", "indexing", "memmap", "numeric", "overrides", "ufunc", "umath")
    ),
    *(
        f"numpy.lib.tests.test_{name}"
        for name in ("function_base", "nanfunctions", "stride_tricks")
    ),
    "numpy.linalg",
    "numpy.ma",
    "scipy.fft",
    "scipy.integrate",
    "scipy.ndimage",
    "scipy.special.tests.test_basic",
]


def outcomes(folder, modules, **variables):
    folder.mkdir()
    results = folder / "results.xml"
    options = (
        "-q",
        "-m",
        "not slow and not xslow",
        "-p",
        "no:cacheprovider",
        "--junitxml",
        results,
    )
    keywords = {"env": "suites", "cwd": folder, "status": (0, 1), "timeout": 3600}
    run_python("-m", "pytest", *options, "--pyargs", *modules, **keywords, **variables)
    return [
        (f"{case.get('classname')}::{case.get('name')}", [child.tag for child in case])
        for case in ElementTree.parse(results).iter("testcase")
    ]


def differs(folder, modules, mode, plain):
    runs = folder / "runs"
    recorded = outcomes(folder, modules, OMP_NUM_THREADS=1, OPSCOPE_DIR=runs, OPSCOPE_MODE=mode)
    ops = report("info", runs)["ops_recorded"]
    # By position, since some names hold an address.
    pairs = zip(plain.result(), recorded, strict=True)
    changed = [f"{on[0]}: {off[1]} became {on[1]}" for off, on in pairs if off[1] != on[1]]
    total = f"{mode}: {len(changed)} of {len(recorded):,} outcomes differ; {ops:,} ops"
    print(*changed, total, sep="\n")
    return bool(changed) or not recorded or not ops


def main(modules):
    run_python("-c", "", env="suites")
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        plain = pool.submit(outcomes, Path(name, "off"), modules, OMP_NUM_THREADS=1)
        modes = "FULL_HEALTH", "WATCH"
        return sum(differs(Path(name, mode), modules, mode, plain) for mode in modes)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or MODULES))
