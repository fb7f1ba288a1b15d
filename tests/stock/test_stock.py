"""Stock TensorFlow and TensorBoard read our recordings."""

import json
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.support import host, marked_line, python, report, run_host, start

SOURCE = Path(__file__).with_name("stock_host.cc")
MODES = ["NO_TENSOR", "SHAPE", "CURT_HEALTH", "CONCISE_HEALTH", "FULL_HEALTH", "FULL_TENSOR"]
EAGER_OPS = ["Shift", "Log", "ns::Select", "Kinds", "Print"]
THREAD_OPS = 300
TRACES = ["input", *["state", "split", "split", "divide"] * 2, "loop"]
SUMMARY_LENGTH = {"SHAPE": 10, "CURT_HEALTH": 2, "CONCISE_HEALTH": 5}
# log([-2, 0, 1, 2, 3, 4]) as float32, less the leading id.
LOG_SUMMARY = {
    "SHAPE": [1, 1, 6, 6, 0, 0, 0, 0, 0],
    "CURT_HEALTH": [1],
    "CONCISE_HEALTH": [6, 1, 0, 1],
    "FULL_HEALTH": [-1, 1, 1, 6, 1, 0, 1, 0, 1, 3],
    "FULL_TENSOR": [-1, 1, 1, 6, 1, 0, 1, 0, 1, 3],
}


@pytest.fixture(scope="module", params=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def view(mode, stock, tmp_path_factory):
    runs = tmp_path_factory.mktemp(mode)
    assert run_host("stock_host", OPSCOPE_DIR=runs, OPSCOPE_MODE=mode).stderr == ""
    return stock(runs / "latest")


def execution(view, op_type):
    (found,) = (event for event in view.executions if event["op_type"] == op_type)
    return found


def test_every_event_is_read_and_none_hangs_tensorboard(view):
    types = [event["op_type"] for event in view.executions]
    assert types[: len(EAGER_OPS)] == EAGER_OPS
    assert (len(types), Counter(types)["Work"]) == (len(EAGER_OPS) + 1 + THREAD_OPS, THREAD_OPS)
    assert [trace["op_name"] for trace in view.traces] == TRACES
    assert view.counts["unread_bytes"] == 0
    assert view.counts["hangs_tensorboard"] is False
    assert all(abs(event["wall_time"] - time.time()) < 600 for event in view.executions)


def test_summaries_have_the_layout_of_the_mode(view, mode):
    values = execution(view, "Log")["debug_tensor_values"]
    if mode == "NO_TENSOR":
        assert not any(values or ())
    else:
        assert [value[1:] for value in values] == [LOG_SUMMARY[mode]]


def test_every_output_has_a_summary_since_a_null_breaks_the_page(view, mode):
    values = execution(view, "Kinds")["debug_tensor_values"]
    if mode == "NO_TENSOR":
        assert not any(values or ())
        return
    assert [len(value) for value in values] == [SUMMARY_LENGTH.get(mode, 11)] * 5
    dtype_rank_size = [[19, 1, 2], [10, 1, 2], [18, 0, 1], [1, 1, 0], [1, 7, 6]]
    if mode == "SHAPE":
        assert [value[1:4] for value in values] == dtype_rank_size
        assert values[-1][4:] == [1, 2, 1, 1, 3, 1]
    elif mode.startswith("FULL"):
        assert [value[2:5] for value in values] == dtype_rank_size


def test_alerts_are_the_outputs_that_are_not_finite(view, mode):
    traced = [(a["op_type"], a["graph_execution_trace_index"]) for a in view.alerts]
    executed = [a["execution_index"] for a in view.alerts if a["execution_index"] is not None]
    if mode in ("NO_TENSOR", "SHAPE"):
        assert view.alerts == []
        return
    assert [alert for alert in traced if alert[1] is not None] == [("Divide", 8), ("While", 9)]
    assert executed == [EAGER_OPS.index("Log"), len(EAGER_OPS)]
    if mode != "CURT_HEALTH":
        (log,) = (alert for alert in view.alerts if alert["op_type"] == "Log")
        assert [log[key] for key in ("size", "num_neg_inf", "num_pos_inf", "num_nan")] == [
            6,
            1,
            0,
            1,
        ]


def test_tensor_ids_link_producers_to_consumers(view):
    shift, log, select = (execution(view, op_type) for op_type in EAGER_OPS[:3])
    assert log["input_tensor_ids"] == shift["output_tensor_ids"]
    assert select["input_tensor_ids"] == log["output_tensor_ids"] + shift["output_tensor_ids"]
    outputs = [tensor for event in view.executions for tensor in event["output_tensor_ids"] or ()]
    assert len(set(outputs)) == len(outputs)
    assert max(outputs) < 2**53  # A browser rounds beyond that.
    assert shift["input_tensor_ids"][0] not in outputs


def test_a_stack_ends_in_the_hosts_frames_with_inlined_calls_expanded(view):
    frames = view.stack(execution(view, "Log"))[-3:]
    markers = ["// call eager", "// call log", "// log"]
    assert [(frame.path, frame.line) for frame in frames] == [
        (str(SOURCE), marked_line(SOURCE, marker)) for marker in markers
    ]
    for frame, name in zip(frames, ["main", "Eager", "RecordLog"], strict=True):
        assert name in frame.function and not frame.function.startswith("_Z")


def test_the_source_text_is_embedded(view):
    assert view.sources[str(SOURCE)] == SOURCE.read_text().splitlines()


def test_nested_graphs_keep_their_edges_and_the_stack_that_built_them(view):
    model, body = view.graphs["model"], view.graphs["body"]
    assert (model["outer_graph_id"], model["inner_graph_ids"]) == (None, [body["graph_id"]])
    assert view.executions[len(EAGER_OPS)]["graph_id"] == model["graph_id"]
    assert view.traces[1]["graph_ids"] == [model["graph_id"], body["graph_id"]]
    assert [trace["output_slot"] for trace in view.traces[2:4]] == [0, 1]

    divide = view.graph_ops["divide"]
    edges = [(edge["op_name"], edge["output_slot"]) for edge in divide["inputs"]]
    assert edges == [("split", 0), ("split", 1)]
    built_at = view.stack(divide)[-1]
    assert (built_at.path, built_at.line) == (str(SOURCE), marked_line(SOURCE, "// add divide"))


@pytest.mark.sanitized("stock_host")
def test_our_own_reader_counts_the_same_events(mode, runs):
    assert run_host("stock_host", OPSCOPE_DIR=runs, OPSCOPE_MODE=mode).stderr == ""
    info = report("info", runs)
    assert (info["state"], info["ops_dropped"]) == ("finished", 0)
    assert info["ops_kept"] == len(EAGER_OPS) + 1 + THREAD_OPS + len(TRACES)


def test_sources_off_leaves_frames_without_text(stock, runs):
    run_host("stock_host", OPSCOPE_DIR=runs, OPSCOPE_SOURCES="off")
    view = stock(runs / "latest")
    assert view.counts["source_lines"] == 0
    assert view.stack(execution(view, "Log"))[-1].line == marked_line(SOURCE, "// log")


def test_one_reader_follows_a_running_program(runs):
    follow = Path(__file__).with_name("follow.py")
    with (
        start(host("stock_host"), "live", OPSCOPE_DIR=runs) as program,
        start(python("tensorflow"), follow, runs / "latest", stderr=None) as reader,
    ):
        for turn in range(5):
            if turn > 0:
                print(turn, file=program.stdin, flush=True)
            assert program.stdout.readline() == "recorded\n"
            expected = [len(EAGER_OPS) + turn * (1 + THREAD_OPS), turn * len(TRACES)]
            print(json.dumps(expected), file=reader.stdin, flush=True)
            assert json.loads(reader.stdout.readline()) == expected
        assert program.communicate(timeout=60) == ("", "")
        assert program.returncode == 0
