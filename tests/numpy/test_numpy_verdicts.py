"""Unmodified programs: the right line or no alarm, and the same output as without opscope."""

from pathlib import Path

import pytest

from tests.support import marked_line, report, run_python

CASES = Path(__file__).with_name("cases")


def cases(kind):
    return pytest.mark.parametrize("case", sorted(CASES.glob(f"{kind}/*.py")), ids=lambda p: p.stem)


def verdict(program, runs, env="test"):
    plain = run_python(program, cwd=runs.parent, env=env)
    recorded = run_python(program, cwd=runs.parent, env=env, OPSCOPE_DIR=runs)
    assert recorded.stdout == plain.stdout
    assert [line for line in recorded.stderr.splitlines() if not line.startswith("opscope:")] == (
        plain.stderr.splitlines()
    )
    return report("why", runs)


def assert_blamed(program, runs, env="test"):
    why = verdict(program, runs, env)
    assert why["verdict"] == "fault"
    assert why["origin"]["file"] == str(program)
    assert why["origin"]["line"] == marked_line(program, "# origin")
    return why["origin"]["op"]


@cases("faulty")
def test_the_marked_line_is_blamed(case, runs):
    assert_blamed(case, runs)


@cases("healthy")
def test_no_false_alarm(case, runs):
    assert verdict(case, runs)["verdict"] == "healthy"


DIGEST = """
    import runpy, sys, numpy
    for name, value in runpy.run_path(sys.argv[1]).items():
        if isinstance(value, numpy.ndarray | numpy.generic):
            print(name, bytes(numpy.asarray(value, order="C").data).hex())
"""


@cases("*")
def test_results_are_bit_identical(case, script, runs):
    command = (script(DIGEST), case)
    recorded = run_python(*command, cwd=runs.parent, OPSCOPE_DIR=runs)
    assert recorded.stdout == run_python(*command, cwd=runs.parent).stdout


@pytest.mark.parametrize("name", ["constant_feature", "element_loop", "scalar_ratio"])
def test_the_oldest_numpy(name, runs):
    assert_blamed(CASES / "faulty" / f"{name}.py", runs, env="scipy")


def test_a_ufunc_that_is_made_later(script, runs):
    program = script("""
        import numpy as np
        from scipy import special
        odds = special.logit(np.linspace(0.5, 1.5, 4))  # origin
        print(special.erf(odds).sum())
    """)
    assert assert_blamed(program, runs, env="scipy") == "logit"


def test_bfloat16(script, runs):
    program = script("""
        import ml_dtypes
        import numpy as np
        narrow = np.arange(4.0).astype(ml_dtypes.bfloat16)
        ratio = narrow / narrow  # origin
        print(ratio.astype(float).sum())
    """)
    assert_blamed(program, runs, env="scipy")


def test_a_recording_that_starts_after_the_imports(script, runs):
    program = script("""
        import sys
        import numpy as np
        from scipy.special import logit
        import opscope
        for attempt in range(2):
            with opscope.recording(sys.argv[1]):
                odds = logit(np.array([0.5, 0.5 + attempt]))  # origin
                opscope.check("odds", odds[::-1] * 2)
            np.log(odds)
    """)
    run_python(program, runs, env="scipy")
    assert report("why", runs)["origin"]["line"] == marked_line(program, "# origin")


@pytest.mark.parametrize(
    "body",
    [
        """
        roots = np.sqrt(np.arange(-1.0, 5.0))  # origin
        print((torch.from_numpy(roots[:4]) * 2).sum().item())
        """,
        """
        roots = torch.arange(-1.0, 5.0).sqrt()  # origin
        print(np.cumsum(np.asarray(roots).reshape(2, 3).T * 2)[-1])
        """,
    ],
    ids=["to_torch", "from_torch"],
)
def test_lineage_crosses_between_numpy_and_pytorch(body, script, runs):
    program = script("        import numpy as np, torch" + body)
    assert_blamed(program, runs, env="torch")


def test_a_dispatched_function_of_the_oldest_numpy_is_one_op(script, runs):
    program = script("""
        import numpy as np
        mean = np.nanmean(np.zeros((0, 2)), axis=0)  # origin
        print(mean)
    """)
    assert assert_blamed(program, runs, env="scipy") == "nanmean"


MARKS = """
    import numpy as np
    d = np.full((40, 40), np.inf)
    for i, j in np.ndindex(d.shape):
        if d[i, j] + d[j, i] < 0:
            print("never")
"""


@pytest.mark.parametrize(
    "ending",
    [
        "print(d[0, 1] - d[1, 0])  # origin",
        "print(np.float64(1e308) * 10 + 1)  # origin",
        "for at in np.ndindex(d.shape): d[at] = 1\n    d /= 0  # origin\n    print(d)",
    ],
)
def test_scalar_marks_stop_being_recorded_and_hide_no_fault(script, runs, ending):
    program = script(f"{MARKS}    {ending}")
    run_python(program, OPSCOPE_DIR=runs)
    assert report("why", runs)["origin"]["line"] == marked_line(program, "# origin")
    assert report("info", runs)["ops_recorded"] < 1100


def test_a_scalar_mark_that_was_let_by_keeps_its_origin(script, runs):
    program = script(MARKS.replace("np.inf)", "np.inf)  # origin") + "    int(d[5, 0] + 1)")
    run_python(program, OPSCOPE_DIR=runs, status=1)
    assert report("why", runs)["origin"]["line"] == marked_line(program, "# origin")
