"""Programs on pandas, SciPy, scikit-learn, Matplotlib and Transformers, written without sight of
the rule. The lines marked `# origin` are model-labelled."""

from pathlib import Path

import pytest

from tests.support import marked_line, report, run_python

CASES = Path(__file__).with_name("cases")
MISSED = {
    "matplotlib_boxplot_box_vanishes": "only Matplotlib's own statistics of the gap are all NaN",
    "pandas_region_code_read_as_missing": "the NaN stands for a missing text, and is in no array",
}


def assert_right_verdict(program, runs, mode=None):
    text = program.read_text()
    env = "science"
    if "import torch" in text:
        env = "torch_models" if "transformers" in text else "torch"
    variables = {"OPSCOPE_DIR": runs, "OPSCOPE_MODE": mode, "OMP_NUM_THREADS": 1}
    ran = run_python(program, env=env, cwd=runs.parent, status=(0, 1), timeout=900, **variables)
    why = report("why", runs)
    if program.parent.name == "healthy":
        assert (ran.returncode, why["verdict"]) == (0, "healthy")
        assert "has reached" not in ran.stderr
    else:
        assert why["verdict"] == "fault"
        origin = why["origin"]
        assert (origin["file"], origin["line"]) == (str(program), marked_line(program, "# origin"))


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(
            path,
            id=path.stem,
            marks=[pytest.mark.xfail(reason=MISSED[path.stem], strict=True)]
            if path.stem in MISSED
            else [],
        )
        for path in sorted(CASES.glob("*/*.py"))
    ],
)
@pytest.mark.parametrize("mode", [None, "WATCH"])
def test_the_verdict_is_right(program, runs, mode):
    assert_right_verdict(program, runs, mode)


@pytest.mark.parametrize("mode", [None, "WATCH"])
def test_the_shared_programs_without_pytorch(shared, tmp_path, mode):
    kinds = [
        shared / "cases" / at / kind for at in ("", "compiled") for kind in ("faulty", "healthy")
    ]
    paths = [path for kind in kinds for path in sorted(kind.glob("*.py"))]
    programs = [path for path in paths if "import torch" not in path.read_text()]
    assert programs
    for program in programs:
        assert_right_verdict(program, tmp_path / program.stem, mode)


def test_no_fault_in_code_that_is_not_seen_passes_for_healthy(shared, tmp_path):
    programs = list(shared.glob("cases/native/faulty/*.py"))
    assert programs
    for program in programs:
        runs = tmp_path / program.stem
        run_python(program, env="science", OPSCOPE_DIR=runs)
        assert report("why", runs)["verdict"] != "healthy", program
