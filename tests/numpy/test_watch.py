"""OPSCOPE_MODE=WATCH, where it takes other ways than the default mode."""

import pytest

from tests.support import marked_line, report, run_opscope, run_python

WARM = "import numpy as np, opscope\nfor _ in range(2000): np.ones(3) + 1\n"


@pytest.fixture
def watch(script, runs):
    def judge(source):
        program = script(WARM + source)
        run_python(program, env="science", OPSCOPE_DIR=runs, OPSCOPE_MODE=" watch")
        why = report("why", runs)
        if "# origin" in source:
            assert why["origin"]["line"] == marked_line(program, "# origin")
        return why

    return judge


def test_finite_ops_are_tested_but_not_stored(watch, runs):
    assert watch("")["verdict"] == "healthy"
    info = report("info", runs)
    assert info["mode"] == "WATCH" and info["ops_recorded"] < 5
    assert "in any op" in run_opscope("why", runs).stdout
    assert report("diff", runs, runs)["verdict"] == "unknown"


@pytest.mark.parametrize(
    "birth",
    [
        "y = (a - 1) / (a - 1)",
        "with np.errstate(all='ignore'): y = np.sqrt(-a)",
        "y = a.astype('f') * 1e300",
        "y = a[1:] + np.frombuffer(b'\\xff' * 8 * 99_999)",
        "y = np.random.default_rng(0).normal(np.nan, 1, a.size)\nREST = y + a",
        "y = a; y /= 0",
    ],
)
def test_a_large_result_is_tested_by_the_flags_or_read(watch, birth):
    line, _, rest = birth.replace("REST", "y").partition("\n")
    why = watch(f"a = np.ones(100_000) + 0\n{line}  # origin\n{rest}\nprint((y + 1).sum())")
    assert why["verdict"] == "fault"


@pytest.mark.parametrize("write", ["memoryview(a)[5] = 1e999 * 0", "a.flat[5] = 1e999 * 0"])
def test_what_unseen_code_writes_into_a_large_array_is_seen_at_once(watch, write):
    why = watch(f"a = np.ones(100_000) + 0  # origin\n{write}\nb = abs(a)\nprint((b + 1).sum())")
    assert [step["op"] for step in why["way"][:2]] == ["unrecorded code", "absolute"]


def test_a_mark_in_a_large_array_is_followed(watch):
    source = (
        "a = np.ones(100_000) + 0\na[7] = np.nan  # origin\nfor _ in range(50): np.ones(2) + 1\n"
    )
    watch(source + "print((a + 1).sum())")


def test_a_mark_that_was_overwritten_excuses_no_later_infinity(watch):
    source = "d = np.full(3, np.inf)\nfor _ in range(50): np.ones(2) + 1\n"
    watch(source + "np.add(np.ones(3), 1, d)\nd /= 0  # origin\nprint(d)")


@pytest.mark.parametrize(("last", "verdict"), [("1.0", "healthy"), ("np.nan", "fault")])
def test_a_hosts_site_that_recovers_is_no_fault(watch, last, verdict):
    why = watch(f"""
for value in [1.0] * 50 + [np.inf * 0] + [1.0] * 50 + [{last}]:
    opscope.record("Other", [], [np.ones(2)])
    opscope.record("Step", [np.ones(1)], [value])
""")
    assert why["verdict"] == verdict
