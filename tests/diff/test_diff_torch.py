import pytest

from tests.support import marked_line, report
from tests.torch.helpers import SETUPS, fork_server

MODEL = """
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self, eps):
            super().__init__()
            self.attention = nn.MultiheadAttention(16, 2, batch_first=True)
            self.norm = nn.LayerNorm(16, eps=eps)
            self.mlp = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Dropout(), nn.Linear(32, 16))

        def forward(self, x):
            x = x + self.attention(x, x, x)[0]
            x = self.norm(x)  # norm
            return x + self.mlp(x)

    torch.manual_seed(0)
    model = nn.Sequential(*(Block(EPSILON if depth == 4 else 1e-5) for depth in range(6)))
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(3):
        torch.empty(1000).normal_()
        optimizer.zero_grad()
        model(torch.randn(4, 5, 16)).square().mean().backward()
        optimizer.step()
"""
EVALUATION = """
    with torch.random.fork_rng(), torch.no_grad():
        model(torch.randn(4, 5, 16))
    optimizer ="""


@pytest.mark.parametrize("setup", ["adapter", "fallback"])
def test_a_changed_epsilon_deep_in_a_model(tmp_path, script, setup):
    same = MODEL.replace("EPSILON", "1e-5")
    edited = MODEL.replace("EPSILON", "1e-6").replace("\n    optimizer =", EVALUATION)
    with fork_server(**SETUPS[setup]) as run:
        for name, source in {"a": same, "again": same, "b": "\n    # shifted" + edited}.items():
            program = script(source)
            run(program, tmp_path / name)

    equal = report("diff", tmp_path / "a", tmp_path / "again", status=0)
    assert equal["ops_compared"] > 1000 and equal["ops_only_in_a"] == equal["ops_only_in_b"] == 0
    found = report("diff", tmp_path / "a", tmp_path / "b", status=1)
    first = found["first"]
    assert "layer_norm" in first["op"] and first["module"] == "4.norm"
    assert (first["file"], first["line"]) == (str(program), marked_line(program, "# norm"))
    assert found["ops_only_in_a"] == 0 and found["ops_only_in_b"] > 50


PRECISIONS = """
    import torch
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.Tanh(), torch.nn.Linear(32, 32))
    with torch.autocast("cpu", torch.bfloat16, enabled=NARROW):
        h = model(torch.randn(8, 16)) + SHIFT
        spread = (h * h).mean(-1) - h.mean(-1).square()  # cancels
        print(spread.abs().sqrt().sum())
"""


@pytest.mark.parametrize("shift", [0, 8])
def test_between_precisions_the_op_that_loses_its_digits_is_named(tmp_path, script, shift):
    with fork_server(**SETUPS["adapter"]) as run:
        for narrow in ("False", "True"):
            program = script(PRECISIONS.replace("NARROW", narrow).replace("SHIFT", str(shift)))
            run(program, tmp_path / narrow)
    for runs in [("False", "True"), ("True", "False")]:
        found = report("diff", *(tmp_path / name for name in runs), status=1)
        if shift:
            place = found["first"]["op"], found["first"]["line"]
            assert place == ("aten::sub", marked_line(program, "# cancels")) and found["jump"] > 16
        else:
            assert found["jump"] is None and "two precisions" in found["notes"][0]
