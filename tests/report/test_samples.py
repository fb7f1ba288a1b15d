"""From a bad row to its sample in a DataLoader's data set."""

import pytest

from tests.support import report, run_opscope
from tests.torch.helpers import SETUPS, fork_server

PROGRAM = """
    import torch
    from torch.utils.data import DataLoader, TensorDataset, default_collate

    torch.manual_seed(0)
    table = torch.rand(100, 3) + 1
    table[37, 1] = {value}
    loader = DataLoader(TensorDataset(table, torch.arange(100)), 8, shuffle=True, {options})
    model = torch.nn.Linear(3, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in zip(range(2), loader):  # An epoch that is left early.
        pass
    ahead = None
    for batch in [*loader, None] if {options!r} == "drop_last=False" else loader:
        (x, index), ahead = ahead or batch, batch
        if 37 in index:
            open("batch.txt", "w").write(str(sorted(index.tolist())))
        model({expression}).square().mean().backward()
        optimizer.step()
"""
WORKERS = "num_workers=2, persistent_workers=True"
NAN = "float('nan')"


@pytest.fixture(scope="module")
def run():
    with fork_server(**SETUPS["adapter"]) as server:
        yield server


@pytest.mark.parametrize(
    ("value", "options", "expression", "sample"),
    [
        (NAN, "", "x", 37),
        (NAN, WORKERS, "x", 37),
        (-1, "", "(2 * x).log()", 37),
        (-1, WORKERS, "(2 * x).log()", 37),
        (-1, "drop_last=False", "x.log()", 37),
        (-1, "", "x.flip(0).log()", None),
        (-1, "", "torch.cat([x[1:], x[:1]]).log()", None),
        (-1, "collate_fn=lambda rows: default_collate(rows[::-1])", "x.log()", None),
    ],
)
def test_a_bad_row_is_named_only_where_that_is_certain(
    run, script, runs, tmp_path, value, options, expression, sample
):
    source = PROGRAM.format(value=value, options=options, expression=expression)
    run(script(source.replace("batch.txt", str(tmp_path / "batch.txt"))), runs)
    origin = report("why", runs)["origin"]
    assert (origin["sample"], str(sorted(origin["batch"]))) == (
        sample,
        (tmp_path / "batch.txt").read_text(),
    )
    words = "the bad row is sample 37 of" if sample else "its batch holds samples"
    assert words in run_opscope("why", runs, status=1).stdout


def test_a_value_that_several_batches_fed_names_none(run, script, runs):
    program = script("""
        import torch
        table = torch.ones(32)
        table[13] = -100
        total = sum(batch.sum() for batch in torch.utils.data.DataLoader(table))
        print(total.log().item())
    """)
    run(program, runs)
    origin = report("why", runs)["origin"]
    assert (origin["op"], origin["sample"], origin["batch"]) == ("aten::log", None, None)
