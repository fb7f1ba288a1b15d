from pathlib import Path

import pytest

from tests.support import marked_line, report, run_host, run_opscope, run_python

DAMPING = marked_line(Path(__file__).with_name("solver.cc"), "// damping")


@pytest.fixture
def solvers(tmp_path):
    def record(*names, **variables):
        folders = [tmp_path / f"runs{i}" for i in range(len(names))]
        for name, folder in zip(names, folders, strict=True):
            run_host(name, OPSCOPE_DIR=folder, **variables)
        return folders

    return record


@pytest.fixture
def scripts(tmp_path, script):
    """Records a program, and then the same file after some edits."""

    def record(source, edits, **variables):
        program = script("import numpy as np, opscope, threading\n")
        head = program.read_text()
        text = script(source).read_text()
        for folder in ("a", "b"):
            program.write_text(head + text)
            run_python(program, OPSCOPE_DIR=tmp_path / folder, **variables)
            for old, new in edits.items():
                text = text.replace(old, new)
        return tmp_path / "a", tmp_path / "b"

    return record


@pytest.mark.parametrize(("mode", "basis"), [(None, "summaries"), ("FULL_TENSOR", "values")])
def test_equal_runs_do_not_differ(solvers, mode, basis):
    runs = solvers("diff_solver", "diff_solver", OPSCOPE_MODE=mode)
    found = report("diff", *runs, status=0)
    assert (found["first"], found["verdict"], found["ops_compared"]) == (None, "same", 800)
    assert found["compared_by"] == basis and f"by {basis}" in run_opscope("diff", *runs).stdout


@pytest.mark.parametrize(
    "variables", [{}, {"OPSCOPE_MODE": "FULL_TENSOR"}, {"OPSCOPE_SOURCES": "off"}], ids=str
)
def test_a_changed_constant_is_found_past_inserted_ops_and_shifted_lines(solvers, variables):
    a, b = solvers("diff_solver", "diff_solver_edited", **variables)
    found = report("diff", a, b, status=1)
    first = found["first"]
    assert (first["op"], first["line"], first["in_a"]["line"]) == ("Damp", DAMPING + 3, DAMPING)
    assert first["relative"] == pytest.approx(1e-7, rel=0.01)
    assert (found["ops_compared"], found["ops_differing"]) == (800, 800 - 42)
    assert (found["ops_only_in_a"], found["ops_only_in_b"]) == (0, 200)
    assert max(step["relative"] for step in found["growth"]) > 1e-2
    assert report("diff", b, a)["first"]["line"] == DAMPING


def test_tolerances(solvers):
    runs = solvers("diff_solver", "diff_solver_edited")
    assert report("diff", *runs, "--rtol", "1e-3", status=1)["first"]["relative"] > 1e-5
    assert report("diff", *runs, "--atol", "1e-3", status=1)["first"]["absolute"] > 1e-3
    loose = report("diff", *runs, "--atol", "1", status=0)
    assert (loose["first"], loose["verdict"]) == (None, "unknown") and "200 ops" in loose["reason"]
    for value in ("-1", "nan", "tight"):
        assert "--rtol takes" in run_opscope("diff", *runs, f"--rtol={value}", status=2).stderr


def test_windows_are_compared_where_they_overlap(solvers):
    found = report("diff", *solvers("diff_solver", "diff_solver", OPSCOPE_KEEP=50), status=0)
    assert found["ops_compared"] == 50 and any("gone" in note for note in found["notes"])
    assert found["verdict"] == "unknown"


def test_runs_without_numbers_are_not_called_the_same(solvers):
    runs = solvers("diff_solver", "diff_solver_edited", OPSCOPE_MODE="NO_TENSOR")
    assert report("diff", *runs)["verdict"] == "unknown"


def test_values_show_what_summaries_cannot(scripts):
    source = "opscope.record('Make', [], [np.array([[1.0, 2.0], [3.0, np.nan]])])"
    runs = scripts(source, {"1.0, 2.0": "2.0, 1.0"}, OPSCOPE_MODE="FULL_TENSOR")
    first = report("diff", *runs, status=1)["first"]
    assert (first["what"], first["a"], first["b"]) == ("element [0, 0]", "1", "2")


def test_a_loop_that_is_off_by_one_differs(scripts):
    source = "for i in range(50):\n    opscope.record('Time', [], [0.5 * i])"
    assert report("diff", *scripts(source, {"* i": "* (i + 1)"}), status=1)["ops_differing"] == 50


def test_a_replaced_op_is_named_before_the_difference(scripts):
    source = "x = np.linspace(0, 1, 9)\ny = np.sin(x)\nz = y * 2"
    text = run_opscope("diff", *scripts(source, {"sin": "tanh"}), status=1).stdout
    assert "part at multiply, script.py:4" in text
    assert "only in A  sin" in text and "only in B  tanh" in text


def test_work_that_moves_between_threads_is_no_difference(scripts):
    source = """
        def work(jobs):
            for job in jobs:
                opscope.record("Job", [], [float(job)])
        for jobs in [(1, 2, 3), (4, 5, 6)]:
            thread = threading.Thread(target=work, args=[jobs])
            thread.start()
            thread.join()
    """
    runs = scripts(source, {"(1, 2, 3), (4, 5, 6)": "(4, 2, 6), (1, 5, 3)"})
    assert report("diff", *runs, status=0)["ops_compared"] == 6


def test_unwritten_memory_is_not_compared(scripts):
    source = """
        garbage = np.frombuffer(bytearray(b"A" * 64))
        garbage[np.array([True, False] * 4)] = 1.0
        np.empty_like(garbage)
        np.sqrt(np.ones(3))
    """
    assert report("diff", *scripts(source, {'"A"': '"B"'}), status=0)["verdict"] == "same"


def test_the_rank_that_parts_first_is_named(tmp_path, script):
    program = script("import opscope, sys\nopscope.record('Work', [], [float(sys.argv[1])])")
    for run, values in {"a": (1, 2, 3), "b": (9, 2, 9)}.items():
        for rank in (2, 1, 0):
            launcher = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 3}
            run_python(program, values[rank], OPSCOPE_DIR=tmp_path, OPSCOPE_RUN=run, **launcher)
    found = report("diff", tmp_path / "a", tmp_path / "b", status=1)
    assert (found["first"]["rank"], found["ops_differing"]) == (2, 2)


@pytest.mark.parametrize(("factor", "verdict"), [("1.1", "same"), ("1.5", "different")])
def test_one_of_many_threads_that_starts_at_another_time(scripts, factor, verdict):
    source = """
        def work(t):
            x = np.full(4, t + 1.0)
            for _ in range(10):
                x = x * (FIRST if t == 0 else 1.1)
        FIRST = 1.1
        for t in range(300):
            thread = threading.Thread(target=work, args=[t])
            thread.start()
            thread.join()
    """
    edits = {"range(300)": "[*range(1, 300), 0]", "FIRST = 1.1": f"FIRST = {factor}"}
    found = report("diff", *scripts(source, edits))
    assert (found["verdict"], found["ops_only_in_a"], found["ops_only_in_b"]) == (verdict, 0, 0)


def test_a_pool_may_share_its_jobs_out_unevenly(scripts):
    source = """
        def work(jobs):
            for job in jobs:
                np.sqrt(np.full(3, job)) if job % 3 else np.exp(np.full(job, 1.0))
        np.ones(2) + 1
        for jobs in [(1, 2, 3, 4, 5, 6), (7,), (8, 9)]:
            thread = threading.Thread(target=work, args=[jobs])
            thread.start()
            thread.join()
    """
    runs = scripts(source, {"(1, 2, 3, 4, 5, 6), (7,), (8, 9)": "(2, 3, 7, 9), (1, 4, 5, 6, 8)"})
    assert report("diff", *runs)["verdict"] == "same"


def test_a_seeded_generator_and_a_librarys_import_draw_no_difference(scripts, tmp_path):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "lucky.py").write_text("import numpy as np, os\nnp.sqrt(np.full(2, os.getpid()))")
    source = f"""
        import sys; sys.path.append({str(library)!r}); import lucky
        print(np.random.RandomState(0).rand(3) * 2)
    """
    assert report("diff", *scripts(source, {}))["verdict"] == "same"


def test_where_narrows_the_comparison(scripts):
    source = """
        with opscope.region("noise"):
            np.ones(3) * 1.5
        with opscope.region("solve"):
            np.ones(3) + 1
    """
    runs = scripts(source, {"1.5": "2.5"})
    verdicts = {
        region: report("diff", *runs, "--where", f'region == "{region}"')["verdict"]
        for region in ("noise", "solve", "absent")
    }
    assert verdicts == {"noise": "different", "solve": "same", "absent": "unknown"}


@pytest.mark.parametrize(
    ("jobs", "verdict"), [("(3,), (1, 2)", "same"), ("(1,), (2, 4)", "different")]
)
def test_jobs_may_move_between_worker_processes(scripts, jobs, verdict):
    source = """
        import multiprocessing
        np.ones(2) + 1
        for jobs in [(1, 2), (3,)]:
            worker = multiprocessing.Process(target=lambda: [np.ones(2) * job for job in jobs])
            worker.start()
            worker.join()
    """
    assert report("diff", *scripts(source, {"(1, 2), (3,)": jobs}))["verdict"] == verdict
