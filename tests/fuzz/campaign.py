"""Seeds the fuzz targets of a build folder from real recordings, and runs each for ten minutes."""

import os
import re
import signal
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cluster.helpers import faulty
from tests.model.cali_files import cali_text
from tests.support import run_host, run_opscope

LIBRARY_BUILD_ID = re.compile(rb"(\.so[.\d]*\x14)..", re.DOTALL)
PROGRAMS = [
    ("cluster_steps", "solve=4", "spoil", "thread=2", "kill"),
    ("cluster_steps", "tensors=2", "kill"),
    ("cluster_small", "die"),
]


def journal_seed(folder):
    seed = (folder / "journal" / "control").read_bytes()
    for path in [folder / "journal" / "definitions", *sorted(folder.glob("journal/ring-*"))]:
        used = path.read_bytes().rstrip(b"\0") + bytes(8)
        # Reading the debug information of real binaries would take nearly all the time.
        if path.name == "definitions":
            used = LIBRARY_BUILD_ID.sub(rb"\1??", used.replace(b"/", b"_"))
        seed += struct.pack("<H", len(used)) + used
    return seed


def seeds(runs):
    """Yields (target, bytes)."""
    text = cali_text({"main": [1, 2], "main/a,b": 1}, size=3, on=True, ratio=0.5, name="é")
    yield "cali_fuzz", text.encode()
    yield "cali_fuzz", text.replace("sum#inclusive#", "").encode()
    for number, program in enumerate(PROGRAMS):
        folder = runs / str(number)
        variables = {"OPSCOPE_DIR": runs, "OPSCOPE_RUN": number, "OPSCOPE_SOURCES": "off"}
        variables["OPSCOPE_MODE"] = "FULL_TENSOR" if "tensors=2" in program else None
        # A writer that never gets past its first write leaves everything in the journal.
        variables |= faulty(folder / "tfdbg_events.opscope.source_files", "stall-writes")
        run_host(*program, status=-signal.SIGKILL, **variables)
        yield "journal_fuzz", journal_seed(folder)
        run_opscope("recover", folder)
        yield "reader_fuzz", b"".join(path.read_bytes() for path in sorted(folder.glob("*.*[a-z]")))
    run_host("engine_scenarios", "graph", OPSCOPE_DIR=runs, OPSCOPE_SOURCES="off")
    yield "reader_fuzz", b"".join(path.read_bytes() for path in sorted(runs.glob("latest/*.*")))


def main(build, *targets):
    build = Path(build).resolve()
    with tempfile.TemporaryDirectory() as runs:
        for number, (target, seed) in enumerate(seeds(Path(runs))):
            (build / "corpus" / target).mkdir(parents=True, exist_ok=True)
            (build / "corpus" / target / f"seed-{number}").write_bytes(seed)
    for target in targets or ["journal_fuzz", "reader_fuzz", "cali_fuzz"]:
        options = ["-max_total_time=600", "-timeout=60", "-print_final_stats=1"]
        command = [build / "bin" / target, build / "corpus" / target, *options]
        subprocess.run(command, cwd=build, env=os.environ | {"TMPDIR": "/dev/shm"}, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
