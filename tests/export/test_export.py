import json
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

import pytest

from tests.cluster.test_launchers import MPIRUN
from tests.profile.helpers import tree
from tests.support import host, run, run_host, run_opscope, run_python

READ_PATHS = """
import caliperreader, json, sys
print(json.dumps([r["path"] for r in caliperreader.read_caliper_contents(sys.argv[1])[0]]))
"""
ALIASES = {"min": "Min time/rank", "max": "Max time/rank", "avg": "Avg time/rank"}
ALIASES |= {"sum": "Total time"}


def export(runs, form, *options):
    path = runs.parent / f"exported.{form}"
    run_opscope("export", runs, "--format", form, "-o", path, *options)
    return path


def cali_paths(path):
    return json.loads(run_python("-c", READ_PATHS, path, env="caliper").stdout)


def test_llnl_readers_get_the_figures_of_four_unequal_ranks(runs):
    output = run(*MPIRUN, host("export_mpi"), OPSCOPE_DIR=runs).stdout
    work = defaultdict(list)
    for name, seconds in map(str.split, output.splitlines()):
        work[name].append(float(seconds))
    assert len(work["solve"]) == 4 and len(work["output"]) == 1

    reader = Path(__file__).with_name("read_cali.py")
    printed = run_python(reader, export(runs, "cali"), env="caliper").stdout
    found = json.loads(printed.splitlines()[-1])  # Importing Thicket prints warnings.
    records = {"/".join(record["path"]): record for record in found["records"]}
    ours = tree(runs)
    assert set(records) == set(ours) == {"main", "main/solve", "main/output", "main/Allreduce"}
    for name, times in work.items():
        own = {"min": min(times), "max": max(times), "sum": sum(times)}
        own["avg"] = own["sum"] / len(times)
        for figure, alias in ALIASES.items():
            value = float(records[f"main/{name}"][f"{figure}#inclusive#sum#time.duration"])
            assert value == ours[f"main/{name}"]["inclusive"][figure]
            assert value == pytest.approx(own[figure], abs=0.08)
            assert found["thicket"][name][alias] == pytest.approx(value)
    counts = [float(records["main/solve"][f"{figure}#sum#rc.count"]) for figure in ALIASES]
    assert counts == [1, 4, 2.5, 10]
    exclusive = ours["main"]["exclusive"]["sum"]
    assert found["thicket"]["main"]["Total time (exc)"] == pytest.approx(exclusive, abs=1e-9)
    assert sorted(found["thicket_edges"]) == [["main", n] for n in ("Allreduce", "output", "solve")]
    assert found["metadata"]["user.region"] == "a,b=c\\d\ne "
    metadata = found["thicket_metadata"]
    assert (metadata["problem_size"], metadata["dt"], metadata["jobsize"]) == (512, 0.125, 4)


def test_odd_names_survive(runs, script):
    names = ["trailing ", "a,b=c", "back\\slash\\", "two\nlines", "größe"]
    program = script(f"""
        import opscope
        for name in {names!a}:
            with opscope.region(name), opscope.region(name):
                pass
    """)
    run_python(program, OPSCOPE_DIR=runs)
    assert cali_paths(export(runs, "cali")) == [[name] * n for name in names for n in (1, 2)]


def test_unique_names(runs):
    run_host("profile_host", "nested", OPSCOPE_DIR=runs)
    names = [path[-1] for path in cali_paths(export(runs, "cali", "--unique-names"))]
    assert names == ["main", "main/step", "Product", "Solve", "Untimed", "output", "output/step"]


def slices_by_path(trace):
    """Nests each track's slices as a viewer does, and requires that they do nest."""
    tracks = defaultdict(list)
    for event in json.loads(trace.read_text(), parse_float=Decimal)["traceEvents"]:
        if event["ph"] != "M":
            tracks[event["pid"], event["tid"]].append(event)
    found = defaultdict(list)
    for events in tracks.values():
        assert events == sorted(events, key=lambda event: event["ts"])
        outer = []
        for event in events:
            end = event["ts"] + event.get("dur", 0)
            outer = [(name, until) for name, until in outer if until > event["ts"]]
            assert all(end <= until for _, until in outer)
            outer.append((event["name"], end))
            found["/".join(name for name, _ in outer)].append(event)
    return found


def test_a_trace_has_the_profile_s_times(runs):
    run_host("profile_host", "nested", OPSCOPE_DIR=runs)
    found = slices_by_path(export(runs, "perfetto"))
    products = found["main/step/Solve/Product"]
    seconds = float(sum(event["dur"] for event in products)) / 1e6
    assert seconds == pytest.approx(tree(runs)["main/step/Product"]["inclusive"]["sum"], rel=1e-3)
    assert "profile_host.cc:" in products[0]["args"]["source"]
    assert products[0]["args"]["output 0"] == "float64, 1"


def test_slices_shorter_than_a_wall_time_s_rounding_nest(runs):
    run_host("profile_host", "many", 5000, "return", OPSCOPE_DIR=runs)
    found = slices_by_path(export(runs, "perfetto"))
    names = Counter(event["name"] for events in found.values() for event in events)
    assert names == {"main": 1, "Early": 1, "worker": 2} | dict.fromkeys(
        ["step", "Timed", "Counted"], 10_000
    )


def test_mistakes_are_named_and_leave_the_file_alone(runs, tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("before")
    assert (
        "cannot read" in run_opscope("export", runs, "--format=cali", "-o", kept, status=2).stderr
    )
    assert kept.read_text() == "before"
    run_host("profile_host", "nested", OPSCOPE_DIR=runs)
    for options, message in [
        (("--format", "csv", "-o", kept), "--format takes"),
        (("--format", "cali"), "-o FILE is required"),
        (("--format", "cali", "-o", tmp_path / "absent" / "file"), "No such file"),
        (("--format", "perfetto", "-o", tmp_path), "Is a directory"),
    ]:
        assert message in run_opscope("export", runs, *options, status=2).stderr
