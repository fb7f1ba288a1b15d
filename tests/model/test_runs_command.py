"""opscope runs."""

import random
from pathlib import Path

import pytest

from tests.model.cali_files import START, write_cali, write_history
from tests.support import report, run_opscope, run_python


@pytest.fixture
def rng():
    return random.Random(1)


def names(*arguments):
    return [Path(run["path"]).stem for run in report("runs", *arguments, TZ="UTC")["runs"]]


def test_a_slowdown_is_named_with_its_first_run_and_what_changed(tmp_path, rng):
    write_history(tmp_path, rng, slow_from=8)
    (slower,) = report("runs", tmp_path, "--sort", "time", "--reverse")["slower"]
    assert slower["path"] == ["main", "solve", "flux"]
    assert slower["since"] == str(tmp_path / "day8.cali")
    assert (slower["before"], slower["after"]) == pytest.approx((4, 5.2), rel=0.03)
    assert slower["changed"] == {"compiler": {"before": "gcc 12", "after": "gcc 13"}}
    text = run_opscope("runs", tmp_path).stdout
    assert "slower: flux" in text and "compiler gcc 12 -> gcc 13" in text


def test_the_last_run_alone_can_be_slower(tmp_path, rng):
    write_history(tmp_path, rng, days=6, slow_from=5, factor=1.5)
    assert [each["region"] for each in report("runs", tmp_path)["slower"]] == ["flux"]


@pytest.mark.parametrize(
    ("seconds", "first"),
    [
        ([1, 1.01, 0.99, 1, 0.5, 0.5], None),
        ([1, 1.01, 0.99, 3, 1, 1.01], None),
        ([1, 1.01, 2, 2.01, 2, 1, 1.01, 1], None),
        ([1, 1.3, 0.8, 1.2, 0.9, 1.3], None),
        ([1, 1, 1, 1, 1.02, 1.02], None),
        ([5, 1, 1.01, 0.99, 1, 1.3], 5),
        ([2, 2.02, 2, 1.98, 2, 2, 1, 1.01, 0.99, 1, 1.2, 1.21], 10),
        ([1, 1.01] * 6 + [1.4, 2.3, 1.7, 2.0, 1.55], 12),
        ([1, 1.01, 1, 0.99, 1, 1.3, 1.3] * 3, None),
    ],
    ids=[
        "faster",
        "spike",
        "mended",
        "noisy",
        "tiny",
        "cold start",
        "after a gain",
        "erratic",
        "weekly",
    ],
)
def test_what_counts_as_slower(tmp_path, seconds, first):
    for i, time in enumerate(seconds):
        write_cali(tmp_path / f"{i}.cali", {"main": time}, launchdate=START + i)
    found = [each["runs_before"] for each in report("runs", tmp_path)["slower"]]
    assert found == ([] if first is None else [first])


def test_noise_alone_seldom_raises_an_alarm(tmp_path, rng):
    for case in range(200):
        write_history(tmp_path / str(case), rng, days=rng.randint(4, 9), noise=0.15, case=case)
    alarms = {each["group"]["case"] for each in report("runs", tmp_path, "--group=case")["slower"]}
    assert len(alarms) <= 15  # At most 10 are expected.


def test_groups_are_judged_apart(tmp_path, rng):
    write_history(tmp_path / "a", rng, slow_from=6, size=100)
    write_history(tmp_path / "b", rng, size=9)
    result = report("runs", tmp_path, "--group", " size ")
    assert [run["group"]["size"] for run in result["runs"]] == [9] * 12 + [100] * 12
    assert [each["group"] for each in result["slower"]] == [{"size": 100}]


@pytest.fixture
def three(tmp_path):
    write_cali(tmp_path / "a.cali", {"main": 3}, size=100, cc="clang 14", launchdate=START, on=True)
    write_cali(tmp_path / "b.cali", {"main": 1}, size=9, cc="gcc", launchdate=START - 86400)
    write_cali(tmp_path / "c.cali", {"main": 2}, cc="\033[2J", on=False)
    return tmp_path


def test_filter_and_sort(three):
    assert names(three) == ["b", "a", "c"]
    assert names(three, "--sort", "size", "--reverse") == ["a", "b", "c"]
    assert names(three, "--sort", "time") == ["b", "c", "a"]
    for condition, expected in {
        "size > 10": "a",
        "size!=100": "b",
        "not size == 100": "bc",
        "cc = gcc OR (time >= 2 and on == false)": "bc",
        "cc == 'clang 14'": "a",
        "cc ~ ^g": "b",
        "launchdate == 2024-03-01": "a",
        "launchdate <= 2024-02-29": "b",
        "size > 1e3": "",
    }.items():
        assert names(three, "--where", condition) == list(expected), condition
    assert "\033" not in run_opscope("runs", three).stdout


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--where", "szie > 1", 'no run has the key "szie"; the keys are cali.channel, cc'),
        ("--where", "size > big", 'size cannot be compared with "big"'),
        ("--where", "launchdate > 2024-02-31", "YYYY-MM-DD"),
        ("--where", "size >", "at character 7: expected a value"),
        ("--where", "cc ~ '('", "bad regular expression"),
        ("--where", "(" * 500, "nested more than 64 deep"),
        ("--group", "nope", "no run has the key"),
    ],
    ids=range(7),
)
def test_mistakes_are_named(three, option, value, message):
    assert message in run_opscope("runs", three, option, value, status=2).stderr


def test_a_damaged_file_is_reported_and_the_rest_are_listed(three):
    (three / "c.cali").write_text((three / "c.cali").read_text()[:100])
    result = run_opscope("runs", three, status=2)
    assert "c.cali:3: the file is truncated" in result.stderr
    assert "2 runs" in result.stdout


def write_noisy_history(folder, rng, case, steps):
    """Thirty nights, of which one in ten is far too slow or too fast."""
    for day in range(30):
        level = 1.1 ** sum(day >= step for step in steps)
        odd = rng.choice([0.3, 0.8, 1.2, 1.4, 3]) if rng.random() < 0.1 else 1
        flux, rest = (base * odd * rng.lognormvariate(0, 0.02) for base in (4 * level, 2))
        regions = {"main": flux + rest, "main/flux": flux, "main/rest": rest}
        write_cali(folder / f"{case}-{day}.cali", regions, launchdate=START + day, case=case)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_lasting_steps_are_found_among_outliers(tmp_path, rng, count):
    truth = [[rng.randint(5, 12), rng.randint(18, 25)][:count] for _ in range(100)]
    for case, steps in enumerate(truth):
        write_noisy_history(tmp_path, rng, case, steps)
    found = [[] for _ in truth]
    for each in report("runs", tmp_path, "--group=case")["slower"]:
        found[each["group"]["case"]].append((each["region"], each["runs_before"]))

    def is_near(finding, step):
        return finding[0] == "flux" and abs(finding[1] - step) <= 2

    cases = list(zip(found, truth, strict=True))
    missed = sum(not all(any(is_near(f, s) for f in got) for s in want) for got, want in cases)
    false = sum(not all(any(is_near(f, s) for s in want) for f in got) for got, want in cases)
    assert missed <= 5 and false <= 5 * (count + 1)


@pytest.mark.parametrize("name", ["main/checkpoint", "checkpoint"])
def test_a_new_region_is_named_with_the_range_of_commits(tmp_path, rng, name):
    for day in range(12):
        regions = {"main": 4.0, "main/old" if day < 5 else "main/renamed": 3.0}
        if day >= 8:
            regions |= {name: 2.0, "main": 6.0 if "/" in name else 4.0}
        facts = {"launchdate": START + day, "commit": f"c{day}", "residual": rng.random()}
        write_cali(tmp_path / f"{day}.cali", regions, **facts)
    (slower,) = report("runs", tmp_path)["slower"]
    assert (slower["region"], slower["new"], slower["after"]) == ("checkpoint", True, 2)
    assert slower["changed"] == {"commit": {"before": "c7", "after": "c8"}}
    assert "new region" in run_opscope("runs", tmp_path, "--check", status=1).stdout
    run_opscope("runs", tmp_path, "--check", "--where", "time < 5", status=0)


NIGHTS = """
    import contextlib, os, sys, numpy as np, opscope
    for night, code in enumerate(sys.argv[2:]):
        with contextlib.suppress(OSError), opscope.recording(sys.argv[1], run=str(night)):
            exec(code)
"""


def test_each_run_has_the_verdict_of_why(script, runs):
    nights = {
        "np.ones(3) + 1": ("healthy", None),
        "np.arange(3) + 1": ("healthy", None),
        "np.nanmean(np.log(-np.ones(3)))": ("healthy", None),
        "print(np.log(-np.ones(3)))": ("fault", "failed"),
        "x = np.ones(3)\nfor _ in range(5): x = np.log(x - 2)": ("fault", "failed"),
        "open('absent')": ("fault", "failed"),
        "opscope.set_metadata('ops', 0)": ("unknown", None),
        "np.ones(3) + 1; os.kill(os.getpid(), 9)": ("unknown", "cut short"),
    }
    run_python(script(NIGHTS), runs, *nights, status=-9)
    listed = report("runs", runs)["runs"]
    assert [(run["verdict"], run["left_out"]) for run in listed] == list(nights.values())
    assert all(report("why", run["path"])["verdict"] == run["verdict"] for run in listed)
    assert "failed, not compared" in run_opscope("runs", runs, "--check", status=0).stdout
    run_opscope("runs", runs, "--check", "--where", "verdict != unknown", status=1)
    frame = "import opscope, sys; m = opscope.TreeScapeModel(opscope.RunReader(sys.argv[1]))\n"
    shown = run_python(script(frame + "print(*m.to_dataframe()['verdict'])"), runs).stdout
    assert shown.split() == [verdict for verdict, _ in nights.values()]
