import pytest

from tests.breakpoints.helpers import ops, saved_values
from tests.support import marked_line

SETUPS = ["adapter", "device_path", "conda"]

STOPPING = """
import contextlib, opscope
@contextlib.contextmanager
def stopping(condition):
    try:
        with opscope.recording(RUNS, break_=condition):
            yield
    except opscope.BreakpointError as error:
        global stop
        stop = error
"""


@pytest.fixture
def stopped(forked, script, runs):
    def run(source, setup="adapter"):
        path = script(source)
        path.write_text(f"import torch\nRUNS = {str(runs)!r}\n{STOPPING}{path.read_text()}")
        return path, forked(setup)(path).stdout.splitlines()[:-1]  # Less the server's digest.

    return run


@pytest.mark.parametrize("setup", SETUPS)
def test_an_in_place_op_stops_on_its_line_with_its_old_input(stopped, runs, setup):
    path, lines = stopped("""
        with stopping("nan > 0"):
            x = torch.tensor([[0.0, 6.0], [2.0, 4.0]]).t()
            x /= torch.tensor([0.0, 2.0])  # here
            reached = True
        print(stop.op.type, stop.origin["line"], "reached" in globals())
    """, setup)  # fmt: skip
    assert lines == [f"aten::div_ {marked_line(path, '# here')} False"]
    assert saved_values(runs, ops(runs)[-1]) == [
        ["[[0.0, 2.0], [6.0, 4.0]]", "[0.0, 2.0]"],
        ["[[nan, 1.0], [inf, 2.0]]"],
    ]


@pytest.mark.parametrize("setup", [*SETUPS, "fallback"])
def test_a_fault_stops_at_the_loss_and_names_its_origin(stopped, setup):
    path, lines = stopped("""
        with stopping("fault"):
            weight = torch.ones(2, requires_grad=True)
            for step in range(5):
                masked = weight.masked_fill(torch.tensor([True, False]), float("-inf")).softmax(0)
                loss = torch.log(masked + 1.5 - step).sum()  # here
                loss.backward()
        print(step, stop.op.type, stop.origin["op"], stop.origin["line"], stop.op.inputs[0])
    """, setup)  # fmt: skip
    assert lines == [f"2 backward aten::log {marked_line(path, '# here')} nan"]


def test_a_backward_pass_stops_once(stopped, runs):
    path, lines = stopped("""
        with stopping("nan > 0"):
            x = torch.zeros(2, requires_grad=True)
            distance = (x * 2).square().sum().sqrt()  # here
            distance.backward()
        print(stop.origin["line"], stop.__context__)
    """)
    assert lines == [f"{marked_line(path, '# here')} None"]
    first, *later = ops(runs, "nan > 0")
    assert saved_values(runs, first)[1] == ["[nan, nan]"]
    assert saved_values(runs, later[-1])[1] == [None]


@pytest.mark.parametrize("setup", ["adapter", "device_path"])
def test_a_callable_may_run_torch_itself(stopped, setup):
    _, lines = stopped("""
        def large(op):
            return op.module == "1" and torch.from_numpy(op.outputs[0]).norm() > 10
        model = torch.nn.Sequential(torch.nn.Identity(), torch.nn.ReLU())
        with stopping(large):
            for scale in range(20):
                model(torch.ones(4, dtype=torch.bfloat16) * scale)
        print(scale, stop.op.type, stop.op.outputs[0].tolist())
    """, setup)  # fmt: skip
    assert lines == ["6 aten::relu [6.0, 6.0, 6.0, 6.0]"]


def test_uninitialised_memory_stops_only_an_op_that_reads_it(stopped):
    _, lines = stopped("""
        import ctypes
        ctypes.CDLL(None).mallopt(-6, 256)  # M_PERTURB: fresh memory is NaN.
        with stopping("has_inf_or_nan or nan > 0"):
            torch.nn.Linear(64, 64)(torch.ones(64))
            torch.empty(4096).sum()
        print(stop.op.type, stop.origin["op"])
    """)
    assert lines == ["aten::sum aten::empty"]


def test_a_conjugate_view_is_saved_as_the_op_read_it(stopped):
    _, lines = stopped("""
        with stopping("op == 'aten::mul'"):
            torch.tensor([1 + 2j]).conj() * 2
        print(stop.op.inputs[0].tolist())
    """)
    assert lines == ["[(1-2j)]"]


def test_a_slice_leads_to_the_op_that_made_the_whole(record, runs):
    record("""
        whole = torch.arange(12.0).reshape(2, 6).exp()
        _, key, _ = whole.chunk(3, -1)
        key.sin()
        whole[0, 2:4].neg_()
        whole.cos()
    """)
    made, sliced, _, rewritten = ops(runs, "op ~ 'exp|sin|neg|cos'")
    assert sliced["inputs"] == made["outputs"] != rewritten["inputs"]
