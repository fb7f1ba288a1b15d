"""opscope.DataProvider gives the answers of TensorBoard's own provider, and two more."""

import json
from types import SimpleNamespace

import pytest

import opscope
from tests.provider.programs import OBEDIENT, record
from tests.provider.waiting import wait_for
from tests.support import python, run_host, run_python, start

RUN = "__default_debugger_run__"
MODES = ["NO_TENSOR", "SHAPE", "CURT_HEALTH", "CONCISE_HEALTH", "FULL_HEALTH", "FULL_TENSOR"]


def blob(provider, tag, run=RUN):
    return json.loads(provider.read_blob(blob_key=f"{tag}.{run}"))


def assert_same(folder, blobs):
    provider = opscope.DataProvider(folder)
    assert len(blobs) > 10
    for tag, expected in blobs.items():
        # As text, so that 6 does not pass for 6.0.
        ours = json.dumps(blob(provider, tag), sort_keys=True)
        assert ours == json.dumps(expected, sort_keys=True), tag


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    runs = tmp_path_factory.mktemp("graphs")
    run_host("stock_host", "live", input="1\n2\n", OPSCOPE_DIR=runs)
    return runs


@pytest.mark.parametrize("mode", MODES)
def test_the_published_answers_are_matched(shared, mode):
    answers = json.loads((shared / f"data/tfdbg2/{mode}.blobs.json").read_text())
    blobs = {key.removesuffix(f".{RUN}"): answer for key, answer in answers.items()}
    assert_same(shared / "data/tfdbg2" / mode, blobs)


@pytest.mark.parametrize("name", ["FULL_HEALTH", "FULL_TENSOR", "two_hosts"])
def test_tensorflows_dumps_are_served_as_stock_serves_them(dumps, stock, name):
    assert_same(dumps / name, stock(dumps / name).blobs)


@pytest.mark.parametrize("mode", MODES)
def test_our_recordings_are_served_as_stock_serves_them(runs, stock, mode):
    run_host("stock_host", OPSCOPE_DIR=runs, OPSCOPE_MODE=mode)
    assert_same(runs, stock(runs / "latest").blobs)


def test_alerts_stop_where_stock_stops_them(tmp_path, stock):
    source = (
        "import opscope\nfor _ in range(400): opscope.record('Bad', [], [1e999, -1e999, 1e999])"
    )
    _, runs = record(tmp_path, source)
    view = stock(runs / "latest")
    assert len(view.alerts) == 1002
    assert_same(runs, view.blobs)
    assert blob(opscope.DataProvider(runs), "alerts_5_7_InfNanAlert")["alerts"] == view.alerts[5:7]


def traces_by_execution(folder):
    provider = opscope.DataProvider(folder)
    executions = blob(provider, "execution_data_0_-1")["executions"]
    caused = [
        blob(provider, f"graphexec_data_0_-1_{index}")["graph_executions"]
        for index in range(len(executions))
    ]
    assert [bool(traces) for traces in caused] == [bool(each["graph_id"]) for each in executions]
    every = blob(provider, "graphexec_data_0_-1")["graph_executions"]
    assert [trace for traces in caused for trace in traces] == every
    return {index: traces for index, traces in enumerate(caused) if traces}


def test_trace_id_selects_the_traces_of_one_execution(graphs):
    caused = traces_by_execution(graphs)
    assert [len(traces) for traces in caused.values()] == [10, 10]
    page = blob(opscope.DataProvider(graphs), f"graphexec_digests_4_6_{max(caused)}")
    assert page["num_digests"] == 10
    assert [each["op_name"] for each in page["graph_execution_digests"]] == ["divide", "state"]


def test_trace_id_works_on_tensorflows_dumps(dumps):
    first, second = traces_by_execution(dumps / "FULL_HEALTH").values()
    assert "RealDiv" in {trace["op_type"] for trace in first} - {t["op_type"] for t in second}
    assert "Neg" in {trace["op_type"] for trace in second} - {t["op_type"] for t in first}


def test_the_listing_covers_all_ten_kinds_and_cpp_gives_the_same(graphs):
    provider = opscope.DataProvider(graphs)
    listed = provider.list_blob_sequences(experiment_id="", plugin_name="debugger-v2")[RUN]
    lines = (line.split("\t") for line in run_host("read_blobs", graphs).stdout.splitlines())
    assert {tag: json.loads(text) for tag, text in lines} == {t: blob(provider, t) for t in listed}
    kinds = "alerts execution_digests execution_data graphexec_digests graphexec_data graph_info"
    for kind in [
        *kinds.split(),
        "graph_op_info",
        "source_file_list",
        "source_file_0",
        "stack_frames",
    ]:
        assert any(tag.startswith(kind) for tag in listed), kind
    assert provider.list_blob_sequences(experiment_id="", plugin_name="images") == {}

    wanted = SimpleNamespace(runs=[RUN, "other"], tags=["alerts_0_1", "nonsense"])
    found = provider.read_blob_sequences(plugin_name="debugger-v2", run_tag_filter=wanted)
    assert list(found) == [RUN]
    assert [each.blob_key for (each,) in found[RUN].values()] == [f"alerts_0_1.{RUN}"]


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        ("alerts_0_1", ValueError, "TAG.RUN"),
        ("alerts_0_1.other", LookupError, 'no run named "other"'),
        (f"scalars.{RUN}", ValueError, "no kind of blob"),
        (f"execution_data_0.{RUN}", ValueError, "execution_data_BEGIN_END"),
        (f"execution_data_0_1_2.{RUN}", ValueError, "execution_data_BEGIN_END"),
        (f"execution_data_0_{'9' * 30}.{RUN}", ValueError, "execution_data_BEGIN_END"),
        (f"execution_data_-1_2.{RUN}", ValueError, r"begin index \(-1\)"),
        (f"execution_digests_3_2.{RUN}", ValueError, "less than begin"),
        (f"graphexec_data_0_21.{RUN}", ValueError, r"out of bounds \(20\)"),
        (f"graphexec_data_0_1_9999.{RUN}", ValueError, "trace_id"),
        (f"alerts_0_1_Other.{RUN}", ValueError, '"Other"'),
        (f"graph_info_none.{RUN}", LookupError, '"none"'),
        (f"source_file_9999.{RUN}", LookupError, "9999"),
        (f"stack_frames_none.{RUN}", LookupError, "none"),
    ],
)
def test_a_bad_key_is_explained(graphs, key, error, message):
    with pytest.raises(error, match=message):
        opscope.DataProvider(graphs).read_blob(blob_key=key)
    kind = "invalid" if error is ValueError else "missing"
    assert run_host("read_blobs", graphs, key).stdout.startswith(kind)


def test_a_range_past_the_end_is_empty(graphs):
    digests = blob(opscope.DataProvider(graphs), "graphexec_digests_99_-1")
    assert digests == {"begin": 99, "end": 20, "num_digests": 20, "graph_execution_digests": []}


@pytest.mark.parametrize("keep", [None, 100])
def test_a_live_run_is_followed_from_before_its_start(runs, script, keep):
    provider = opscope.DataProvider(runs)
    assert provider.list_runs(experiment_id="") == []

    def values():
        executions = blob(provider, "execution_data_0_-1")["executions"]
        return [each["output_tensor_ids"] for each in executions]

    with start(python(), script(OBEDIENT), OPSCOPE_DIR=runs, OPSCOPE_KEEP=keep) as program:
        print(3, file=program.stdin, flush=True)
        wait_for(lambda: provider.list_runs(experiment_id="") and len(values()) == 3)
        first = values()
        print("5000\nnan", file=program.stdin, flush=True)
        wait_for(lambda: blob(provider, "alerts_0_0")["num_alerts"] == 1)
        program.communicate()
    if keep:
        assert keep <= len(values()) < 5000
    else:
        assert (len(values()), values()[:3]) == (5004, first)
    tag = "execution_data_0_-1"
    assert blob(provider, tag) == blob(opscope.DataProvider(runs), tag)


def test_each_process_is_a_run(tmp_path):
    for name in ("First", "Second"):
        source = f"import opscope; opscope.record({name!r}, [], [1.0])"
        _, runs = record(tmp_path, source, OPSCOPE_RUN="job")
    provider = opscope.DataProvider(runs)
    names = [run.run_id for run in provider.list_runs(experiment_id="")]
    digests = [blob(provider, "execution_digests_0_1", name)["execution_digests"] for name in names]
    assert names[0] == RUN
    assert [each["op_type"] for (each,) in digests] == ["First", "Second"]


def test_it_stands_in_for_the_provider_of_the_stock_plugin(graphs, script):
    source = """
        import sys, opscope
        from tensorboard.data import provider
        from tensorboard.plugins import base_plugin
        from tensorboard.plugins.debugger_v2.debugger_v2_plugin import DebuggerV2Plugin
        from werkzeug.test import Client

        plugin = DebuggerV2Plugin(base_plugin.TBContext(logdir="nowhere"))
        ours = plugin._underlying_data_provider = opscope.DataProvider(sys.argv[1])
        assert isinstance(ours, provider.DataProvider)
        for series in ours.list_blob_sequences(plugin_name="debugger-v2").values():
            assert isinstance(series["alerts_0_-1"], provider.BlobSequenceTimeSeries)
        (run,) = Client(plugin.serve_runs).get("/").json
        digests = Client(plugin.serve_graph_execution_digests)
        print(digests.get(f"/?run={run}").json["num_digests"])
        print(digests.get(f"/?run={run}&end=21").json["error"])
    """
    printed = run_python(script(source), graphs, env="tensorboard").stdout
    assert printed == "20\nInvalid argument: end index (21) out of bounds (20)\n"
