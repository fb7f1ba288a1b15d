"""The rule of docs/verdict.md, clause by clause, on Python programs."""

import pytest

from tests.support import marked_line, report, run_python

PRELUDE = "import json, logging, math, pickle, sys\nimport numpy as np\nx = np.array([-1.0, 4.0])\n"


# A watched program first runs long enough for the engine to idle.
@pytest.fixture(params=[None, "WATCH"])
def why(script, runs, request):
    def judge(source, status=0, env="test", **variables):
        warming = "; [x + 1 for _ in range(50)]\n" if request.param else "\n"
        program = script(PRELUDE.rstrip() + warming + source)
        variables["OPSCOPE_MODE"] = request.param
        run_python(program, status=status, env=env, OPSCOPE_DIR=runs, **variables)
        verdict = report("why", runs)
        if "# origin" in source:
            assert verdict["origin"]["line"] == marked_line(program, "# origin")
        return verdict

    return judge


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "use",
    [
        "print(y)",
        "print(float(y))",
        "print(y.tolist())",
        "print(f'{float(y) / 2:.1f}')",
        "print('%.1f' % y)",
        "print('{:.1f}'.format(float(y)))",
        "logging.warning('%s', float(y))",
        "json.dumps({'y': [float(y)]})",
        "pickle.dumps(np.array([y]))",
        "y.item()",
    ],
)
def test_what_leaves_the_program_is_a_result(why, dtype, use):
    verdict = why(f"y = np.sqrt(x).astype('{dtype}').sum()  # origin\n{use}\nprint(x + 1)")
    assert [fault["harm"] for fault in verdict["faults"]] == ["result"]


@pytest.mark.parametrize(
    "test",
    [
        "np.isnan(y)",
        "np.nanmean([y, 1.0])",
        "math.isnan(y)",
        "math.isfinite(y.item())",
        "math.isnan(np.float32(y))",
        "z = np.array([y]); z != z",
    ],
)
def test_a_test_excuses_its_own_origin_and_no_other(why, test):
    tested = f"y = np.log(x).sum()\nprint(y)\n{test}\n"
    assert why(tested)["verdict"] == "healthy"
    assert len(why(f"print(np.sqrt(x).sum())  # origin\n{tested}")["faults"]) == 1


def test_a_literal_that_is_tested_excuses_no_earlier_result(why):
    why("print(np.sqrt(x).sum().item())  # origin\nprint(np.nanmean(np.array([np.nan, 1])))")


@pytest.mark.parametrize(
    "source",
    [
        "print(np.full(3, np.nan), np.nan, math.inf, float('-inf'))",
        "for reading in np.array([1, np.nan]): print(reading * 1.8 * 2, float(reading))",
        "print(np.where(x > 0, np.sqrt(x), np.nan))",
        "y = np.loadtxt(['1 nan']); y -= 273; print(y)",
        "print(np.array([None, 1], dtype=float))",
        "np.sqrt(x)",
    ],
)
def test_marks_and_unread_values_are_no_fault(why, source):
    assert why(source)["verdict"] == "healthy"


def test_an_op_that_raises_counts_though_the_error_is_caught(why):
    verdict = why(
        "y = np.sqrt(x) * np.eye(2)  # origin\n"
        "try: np.linalg.eigvals(y)\nexcept np.linalg.LinAlgError: pass"
    )
    assert verdict["faults"][0]["harm"] == "stop"


@pytest.mark.parametrize("stop", ["sys.exit(1)", "raise RuntimeError('diverged')"])
def test_a_failure_is_tied_to_the_value_that_was_found(why, stop):
    verdict = why(f"y = np.sqrt(x)  # origin\nif np.isnan(y).any(): {stop}", status=1)
    assert (verdict["faults"][0]["harm"], verdict["failure"]["line"]) == ("stop", 5)


def test_an_unrelated_error_is_not_tied_to_a_value(why):
    verdict = why("np.nanmean(np.sqrt(x))\n{}['key']", status=1)
    assert (verdict["failure"]["type"], verdict["faults"]) == ("KeyError", [])


@pytest.mark.parametrize("use", ["y.argmax()", "y.astype(np.int32)"])
def test_an_integer_made_of_a_nan_is_suspect(script, runs, use):
    program = script(f"{PRELUDE}y = np.sqrt(x)  # suspect\nprint({use})")
    run_python(program, OPSCOPE_DIR=runs)
    verdict = report("why", runs)
    assert [one["line"] for one in verdict["warnings"]] == [marked_line(program, "# suspect")]


def test_gaps_that_leave_no_number_between_them_have_spread(why):
    tables = "import pandas as pd\na = pd.Series(x, index=['u', 'v'])\n"
    verdict = why(f"{tables}c = a - pd.Series(x)  # origin\nprint(c.abs().max())", env="science")
    assert verdict["verdict"] == "fault"


def test_a_loop_that_never_recovers_is_spoiled_state(why):
    loop = "u = np.ones(2)\nfor _ in range(9):\n    u = u + np.sqrt(x).sum()  # origin\n"
    assert why(loop)["faults"][0]["harm"] == "state"


def test_every_fault_is_listed_with_its_times(why):
    verdict = why(
        "import opscope\nfor _ in range(3): print(np.log(x))\n"
        "opscope.check('y', np.sqrt(x))  # origin"
    )
    listed = [(f["origin"]["op"], f["harm"], f["times"]) for f in verdict["faults"]]
    assert listed == [("sqrt", "state", 1), ("log", "result", 3)]


def test_what_the_facts_cannot_tell_is_a_warning(why):
    verdict = why("kept = np.sqrt(x).tolist()")
    assert verdict["verdict"] == "healthy"
    assert [(w["kind"], w["op"], w["line"]) for w in verdict["warnings"]] == [
        ("suspect", "sqrt", 4)
    ]


@pytest.mark.parametrize("number", ["math.inf - math.inf", "abs(math.inf - math.inf)"])
def test_a_plain_float_that_is_printed_as_nan_prevents_healthy(why, number):
    assert why(f"print({number})")["verdict"] != "healthy"


@pytest.mark.parametrize("setting", ["OPSCOPE_OPS=add", "OPSCOPE_DTYPES=float32"])
def test_a_filter_prevents_healthy_and_is_named(why, setting):
    name, value = setting.split("=")
    verdict = why("print(np.sqrt(x + 0))", **{name: value})
    assert verdict["verdict"] == "unknown" and name in verdict["reason"]


def test_an_engine_that_is_not_seen_prevents_healthy(why):
    verdict = why("import tensorflow", env="tensorflow")
    assert verdict["verdict"] == "unknown" and "TensorFlow" in verdict["reason"]


def test_an_error_that_is_printed_and_survived_is_a_note(why):
    verdict = why("sys.excepthook(KeyError, KeyError('typo'), None)")
    assert (verdict["verdict"], verdict["failure"]) == ("healthy", None)
    assert any("typo" in note for note in verdict["notes"])


@pytest.mark.parametrize("child", ["import numpy; numpy.ones(2) + 1; raise SystemExit(3)", "1 / 0"])
def test_a_child_that_fails_is_no_fault_of_a_parent_that_goes_on(why, child):
    verdict = why(f"import subprocess; subprocess.run([sys.executable, '-c', '{child}'])")
    assert verdict["verdict"] == "healthy"
    ending = "status 3" if "3" in child else "ZeroDivisionError"
    assert any(ending in note for note in verdict["notes"]), verdict["notes"]


def test_a_mark_that_is_broadcast_has_spread(why):
    verdict = why("a = np.ones((3, 3))\na[:, 0] = np.nan  # origin\nprint(a - a[:, :1])")
    assert verdict["verdict"] == "fault"


@pytest.mark.parametrize(
    ("result", "verdict"),
    [("(1 / (x * 0 + 0)).max()  # origin", "fault"), ("np.float64(np.inf) + x[0]", "healthy")],
)
def test_an_infinity_that_a_worker_sends_is_judged_by_its_birth_there(why, result, verdict):
    source = f"import multiprocessing\ndef work(_):\n    return {result}\n"
    source += "with multiprocessing.Pool(1) as pool:\n    print(pool.map(work, [1])[0])"
    assert why(source)["verdict"] == verdict
