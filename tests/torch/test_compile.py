import pytest

from tests.support import report
from tests.torch.helpers import assert_blames, assert_healthy

TRAINING = """
    # Spares Inductor most of its start-up, which is to probe the compiler.
    import torch._inductor.config as config
    config.cpp.vec_isa_ok = False
    config.compile_threads = 1

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(4, 4)
            self.register_buffer("seen", torch.zeros(()))

        def forward(self, x):  # origin
            self.seen = self.seen + 1
            return (self.layer(x).tanh() + x).log().mean()

    model = Model()
    compiled = torch.compile(model, backend={backend!r}, fullgraph=True)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(5):
        x = torch.rand(3, 4) + (-5 if step == {bad_step} else 2)
        loss = compiled(x)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(loss.item(), dict(torch._dynamo.utils.counters["stats"])["unique_graphs"])
"""


@pytest.mark.parametrize(
    ("setup", "backend"),
    [
        ("adapter", "inductor"),
        ("adapter", "aot_eager"),
        ("conda", "aot_eager"),
        ("fallback", "aot_eager"),
    ],
)
def test_compiled_training_is_unchanged(record, forked, runs, setup, backend):
    program, output = record(TRAINING.format(backend=backend, bad_step=None), setup)
    assert output.stdout == forked(setup)(program).stdout
    assert output.stdout.split()[1] == "1"
    assert_healthy(runs)


@pytest.mark.parametrize("setup", ["adapter", "device_path"])
def test_a_fault_in_a_fused_kernel_is_blamed_on_its_function(record, runs, setup):
    program, _ = record(TRAINING.format(backend="inductor", bad_step=3), setup)
    origin = assert_blames(runs, program)
    assert (origin["op"], origin["step"]) == ("inductor::graph", 3)
    assert any("TORCH_COMPILE_DISABLE" in note for note in report("why", runs)["notes"])


def test_aot_eager_shows_the_op(record, runs):
    program, _ = record(TRAINING.format(backend="aot_eager", bad_step=3))
    assert assert_blames(runs, program)["op"] == "aten::log"


def test_lineage_passes_through_a_compiled_graph(record, runs):
    source = TRAINING.format(backend="inductor", bad_step=3).replace("  # origin", "")
    program, _ = record(source.replace("loss = ", "x = x.sqrt()  # origin\n        loss = "))
    assert_blames(runs, program)


def test_a_compiled_optimizer_step_has_no_more_graph_breaks(record, forked):
    program, output = record("""
        model = nn.Linear(4, 4)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        step = torch.compile(lambda: optimizer.step(), backend="eager")
        for _ in range(3):
            model(torch.ones(4)).sum().backward()
            step()
        counters = torch._dynamo.utils.counters
        print(counters["stats"]["unique_graphs"], sum(counters["graph_break"].values()))
    """)
    assert output.stdout == forked("adapter")(program).stdout
