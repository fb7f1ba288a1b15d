"""Checks the device path on a real GPU. Not part of the suite, which must pass without one.

Usage, with opscope installed beside a CUDA build of PyTorch: pytest tests/torch/on_cuda.py
"""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import opscope

CASES = Path(__file__).with_name("cases")
# These need the CPU's own random numbers or kernels, or keep their tensors in other processes.
ONLY_ON_THE_CPU = {"all_labels_ignored", "numpy_feature", "prefetch_thread", "repaired_metrics"}


def why(runs):
    command = [sys.executable, "-m", "opscope", "why", "--json", runs]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)


@pytest.mark.parametrize(
    "case",
    [case for case in sorted(CASES.glob("[fh]*/*.py")) if case.stem not in ONLY_ON_THE_CPU],
    ids=lambda case: case.stem,
)
def test_a_case(case, tmp_path):
    source = case.read_text().replace('"cpu"', '"cuda"')
    program = tmp_path / case.name
    program.write_text(source)
    try:
        with opscope.recording(tmp_path / "runs"), torch.device("cuda"):
            runpy.run_path(str(program))
    finally:
        torch.use_deterministic_algorithms(False)
    verdict = why(tmp_path / "runs")
    assert verdict["verdict"] == ("fault" if case.parent.name == "faulty" else "healthy")
    if origin := verdict["origin"]:
        assert source.splitlines()[origin["line"] - 1].endswith("# origin"), origin


@pytest.mark.parametrize("size", [5, 4099, 40_000_003])
@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize("dtype", ["half", "bfloat16", "float", "double", "cfloat"])
def test_a_summary_equals_that_on_the_cpu(tmp_path, dtype, offset, size):
    values = torch.randn(size + offset).to(getattr(torch, dtype))
    values[-4:-1] = torch.tensor([float("nan"), float("inf"), 0.0])
    summaries = []
    for device in ("cpu", "cuda"):
        copy = values.to(device)[offset:]
        with opscope.recording(tmp_path / device):
            torch.save(copy, "/dev/null")
        summaries.append(why(tmp_path / device)["origin"]["output"])
    assert summaries[0]["nan"] == 1
    assert summaries[1] == pytest.approx(summaries[0], rel=1e-4, abs=1e-6)


def test_the_host_runs_ahead_of_the_device(tmp_path):
    x = torch.ones(8, device="cuda")
    with opscope.recording(tmp_path):
        for busy in (False, True):  # The first round loads kernels, which waits.
            torch.cuda._sleep(4_000_000_000 if busy else 0)
            for _ in range(300):
                x = x + 1
            assert not busy or not torch.cuda.current_stream().query()
            torch.cuda.synchronize()
    assert why(tmp_path)["verdict"] == "healthy"


def test_lineage_crosses_streams(tmp_path):
    side = torch.cuda.Stream()
    with opscope.recording(tmp_path):
        with torch.cuda.stream(side):
            torch.cuda._sleep(100_000_000)
            x = torch.full((4,), -1.0, device="cuda").sqrt()
        torch.cuda.current_stream().wait_stream(side)
        x.exp().cpu().sum().item()
    assert why(tmp_path)["origin"]["op"] == "aten::sqrt"


def test_a_graph_can_be_captured(tmp_path):
    x = torch.ones(4, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with opscope.recording(tmp_path):
        with torch.cuda.graph(graph):
            for _ in range(300):
                x += 1
        graph.replay()
        assert x.sum().item() == 4 * 301
    assert any("CUDA graph" in note for note in why(tmp_path)["notes"])


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_a_compiled_fault(tmp_path, mode):
    compiled = torch.compile(lambda x: (x * 2).log().sum(), mode=mode)
    with opscope.recording(tmp_path):
        for value in (1.0, 2.0, 3.0, -1.0):
            compiled(torch.full((4,), value, device="cuda")).item()
    assert why(tmp_path)["origin"]["op"] == "inductor::graph"


def test_training_with_cuda_graphs_is_unchanged(tmp_path):
    def train():
        torch.manual_seed(0)
        layers = [torch.nn.Linear(8, 8), torch.nn.GELU(), torch.nn.Linear(8, 1)]
        model = torch.nn.Sequential(*layers).cuda()
        compiled = torch.compile(model, mode="reduce-overhead")
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        for _ in range(6):
            optimizer.zero_grad()
            compiled(torch.randn(4, 8, device="cuda")).square().mean().backward()
            optimizer.step()
        return model[0].weight.tolist()

    with opscope.recording(tmp_path):
        recorded = train()
    assert recorded == train()
    assert why(tmp_path)["verdict"] == "healthy"
