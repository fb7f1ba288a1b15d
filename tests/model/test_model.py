"""TreeScape's model, over recordings, Caliper's files and Thicket."""

import json
import pickle
from pathlib import Path

import pytest

import opscope
from tests.model.cali_files import START, write_cali
from tests.support import report, run_python


@pytest.fixture
def folder(tmp_path):
    common = {"main": [4, 6], "main/solve": [3, 4], "main/solve/mpi": [1, 1], "main/mpi": [1, 2]}
    write_cali(tmp_path / "a.cali", common, size=100, test="big", launchdate=START + 9)
    write_cali(tmp_path / "b.cali", {"main": 1, "main/io": 1}, test="odd", launchdate=START, x=0.5)
    write_cali(tmp_path / "c.cali", {"main": 2}, size=9, test="small", launchdate=START + 1)
    write_cali(tmp_path / "d.cali", {"main": 7}, size=100, test="big2", launchdate=START + 1)
    return tmp_path


@pytest.fixture
def model(folder):
    return opscope.TreeScapeModel(opscope.CaliReader(folder))


def labels(runs):
    return [run.metadata["test"] for run in runs]


def test_the_model_is_a_list_of_its_runs(model):
    assert isinstance(model, list) and type(model[:2]) is list and model[0] in model
    assert model[0].read_from is model.reader
    model.append(opscope.Run({"test": "new", "on": True}, {}, None, {"main": ["extra"], "x": []}))
    assert labels(model.runs) == ["big", "odd", "small", "big2", "new"]
    assert model.childrenMap == {"main": ["solve", "mpi", "io", "extra"], "solve": ["mpi"]}
    assert model[2].childrenMap == {}
    assert model.meta_globals == {
        "cali.channel": "string",
        "size": "int",
        "test": "string",
        "launchdate": "date",
        "x": "double",
        "on": "bool",
    }
    model.update(model)
    model.update(run for run in model if run.metadata.get("size", 0) > 10)
    assert labels(model) == ["big", "big2"]
    assert "x" not in model.get_meta_globals()
    assert opscope.TreeScapeModel(model.reader, []) == []
    assert len(opscope.TreeScapeModel(model.reader)) == 4


def test_a_run(model):
    run = model[2]
    assert (run.getMetaData("size"), run.getPerfTree("main", "avg")) == (9, 2)
    assert list(run.to_dict()) == ["metadata", "perftree", "childrenMap"]
    assert str(run) == str(run.to_dict())
    with pytest.raises(KeyError):
        run.getMetaData("x")


def test_the_model_survives_json_and_pickle(model):
    whole = model.get_entire_tsm()
    assert list(whole) == ["nodes", "childrenMap", "meta_globals"]
    assert json.loads(json.dumps(whole)) == whole
    assert pickle.loads(pickle.dumps(model)).get_entire_tsm() == whole


def test_sort_is_stable_and_numeric_with_missing_values_last(model):
    model.sort("size")
    assert labels(model) == ["small", "big", "big2", "odd"]
    model.sort("size", reverse=True)
    assert labels(model) == ["big", "big2", "small", "odd"]
    model.sort(key=lambda run: run.perftree["main"]["avg"])
    assert labels(model) == ["odd", "small", "big", "big2"]


def test_the_round_trip_through_pandas(model):
    frame = model.to_dataframe()
    assert frame.groupby("size")["main_avg"].mean().to_dict() == {9: 2, 100: 6}
    assert frame["io_sum"].isna().tolist() == [True, False, True, True]
    chosen = [model[i] for i in frame[frame["main_max"] > 5].index]
    assert labels(opscope.TreeScapeModel(model.reader, chosen)) == ["big", "big2"]
    model[0].metadata |= {"main_avg": "mine", "seed": 2**60 + 1}
    first = model.to_dataframe().loc[0]
    assert (first["main_avg"], first["main_avg_seconds"], first["seed"]) == ("mine", 5, 2**60 + 1)


def test_recordings_are_runs_too(runs, script):
    program = script("""
        import sys, time, opscope
        opscope.set_metadata("size", int(sys.argv[1]))
        with opscope.region("main"):
            with opscope.region("wait"):
                time.sleep(0.02)
            with opscope.region("inner"), opscope.region("wait"):
                time.sleep(0.03)
    """)
    for size in (64, 128):
        run_python(program, size, OPSCOPE_DIR=runs, OPSCOPE_RUN=f"size{size}")
    model = opscope.TreeScapeModel(opscope.RunReader(runs))
    assert [(run.metadata["run"], run.metadata["size"]) for run in model] == [
        ("size128", 128),
        ("size64", 64),
    ]
    assert model.childrenMap == {"main": ["wait", "inner"], "inner": ["wait"]}
    assert model.meta_globals["launchdate"] == "date"
    run = model[0]
    parts = [run.getPerfTree(p, "max") for p in [("main", "wait"), ("main", "inner", "wait")]]
    assert 0.045 < sum(parts) == pytest.approx(run.perftree["wait"]["max"])
    assert len(opscope.TreeScapeModel(opscope.RunReader(runs / "latest"))) == 1

    write_cali(runs / "old.cali", {"main": 1}, size=32)
    listed = report("runs", runs, "--sort", "size")["runs"]
    assert [Path(each["path"]).name for each in listed] == ["old.cali", "size64", "size128"]


def test_thicket_gives_the_same_runs(folder, script):
    program = script("""
        import glob, sys, opscope, thicket
        files = sorted(glob.glob(sys.argv[1] + "/*.cali"))
        ensemble = thicket.Thicket.from_caliperreader(files[::-1], disable_tqdm=True)

        def read(reader):
            return [
                (run.metadata, run.perftree, {k: set(v) for k, v in run.childrenMap.items()})
                for run in opscope.TreeScapeModel(reader)
            ]

        expected = read(opscope.CaliReader(files))
        got = read(opscope.ThicketReader(ensemble, files, "launchdate"))
        assert got == expected, (got, expected)
        assert read(opscope.ThicketReader(ensemble, files[1:3], "test")) == expected[1:3]
        small = ensemble.filter_metadata(lambda row: row["test"] == "small")
        assert read(opscope.ThicketReader(small, files, "test")) == expected[2:3]
    """)
    run_python(program, folder, env="caliper")


def test_pictures_show_the_times_and_follow_clicks(folder, script):
    odd = "_$x^$"
    write_cali(folder / "e.cali", {"main": 3, f"main/{odd}": 2}, test=odd, launchdate=START + 5)
    program = script("""
        import io, sys, opscope
        from matplotlib.backend_bases import MouseEvent

        def click(ax, x, y, button=1):
            ax.figure.savefig(io.BytesIO())
            place = ax.transData.transform((x, y))
            MouseEvent("button_press_event", ax.figure.canvas, *place, button)._process()

        def legend(ax):
            return [text.get_text() for text in ax.get_legend().get_texts()][::-1]

        model = opscope.TreeScapeModel(opscope.CaliReader(sys.argv[1]))
        ax = model[0].plot_flame_graph()
        bars = [(bar.get_x(), bar.get_width()) for bar in ax.patches]
        assert bars == [(0, 5), (0, 3.5), (0, 1), (3.5, 1.5)], bars
        click(ax, 4, 1)
        assert ax.get_xlim() == (3.5, 5)

        ax = model.plot_stacked("size")
        assert (ax.get_title(), legend(ax)) == ("main", ["solve", "mpi", "(itself)"])
        assert ax.dataLim.y1 == 6  # The average of the two runs of size 100.
        click(ax, 95, 0.5)
        assert (ax.get_title(), legend(ax)) == ("main > solve", ["mpi", "(itself)"])
        click(ax, 95, 0.5, 3)
        assert ax.get_title() == "main"

        assert model.plot_stacked("size", "main", "max", "sum").dataLim.y1 == 13
        for x in ("test", None):
            ax = model.plot_stacked(x)
            ax.figure.savefig(io.BytesIO())
            assert r"_\\$x^\\$" in legend(ax)

        times = {name: {"avg": 1.0} for name in "ab"}
        cyclic = opscope.Run({}, times, None, {"a": ["b"], "b": ["a"]})
        assert len(cyclic.plot_flame_graph().patches) == 2
    """)
    run_python(program, folder, env="caliper", MPLBACKEND="agg")
