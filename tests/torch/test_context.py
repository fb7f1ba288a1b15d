"""The module path and the step that an op carries."""

import pytest

from tests.torch.helpers import assert_blames

MODEL = """
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.mlp = nn.Sequential(nn.Linear(4, 4), Root())

        def forward(self, x):
            return x + self.mlp(x)

    class Root(nn.Module):
        shift = 1.0

        def forward(self, x):
            return (x * 0 + self.shift).sqrt()  # origin

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = nn.ModuleList(Block() for _ in range(4))

        def forward(self, x):
            for block in self.blocks:
                x = block(x)
            return x.mean()

        def predict(self, x):
            return self.blocks[2](x)

    model = Model()
"""


@pytest.mark.parametrize("setup", ["adapter", "device_path", "conda", "fallback"])
@pytest.mark.parametrize(("shift", "backward"), [(-1.0, False), (0.0, True)])
def test_an_origin_has_its_module_and_step(record, runs, setup, shift, backward):
    loop = f"""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(8):
        if step == 5:
            model.blocks[2].mlp[1].shift = {shift}
        optimizer.zero_grad()
        for _ in range(2):
            model(torch.randn(3, 4)).backward()
        optimizer.step()
    """
    program, _ = record(MODEL + loop, setup)
    origin = assert_blames(runs, program)
    assert (origin["module"], origin["step"], origin["backward"]) == ("blocks.2.mlp.1", 5, backward)


def test_a_hand_written_update_ends_a_step(record, runs):
    program, _ = record(
        MODEL
        + """
    for step in range(6):
        model.blocks[0].mlp[1].shift = 3.5 - step
        model(torch.randn(3, 4)).backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.01 * parameter.grad
    """
    )
    assert assert_blames(runs, program)["step"] == 4


def test_a_path_starts_at_the_model_whose_method_is_running(record, runs):
    program, _ = record(
        MODEL
        + """
    model.blocks[2].mlp[1].shift = -1.0
    print(model.predict(torch.randn(3, 4)).sum().item())
    """
    )
    assert assert_blames(runs, program)["module"] == "blocks.2.mlp.1"


def test_a_module_in_the_place_of_a_freed_one_gets_its_own_path(record, runs):
    program, _ = record(
        MODEL
        + """
    for name in [f"old{index}" for index in range(50)] + ["new"]:
        holder = nn.Sequential()
        holder.add_module(name, Root())
        holder[0].shift = -1.0 if name == "new" else 1.0
        result = holder(torch.ones(2))
        del holder
    print(result.sum().item())
    """
    )
    assert assert_blames(runs, program)["module"] == "new"
