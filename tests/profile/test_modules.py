"""opscope profile --by module."""

import json

import pytest

from tests.support import report, run_opscope, run_python

MODEL = """
    import torch
    from torch import nn
    small = [nn.ReLU() for _ in range(5)]
    model = nn.Sequential(nn.Sequential(nn.Linear(8, 900), nn.Linear(900, 900)), *small)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for step in range(4):
        model(torch.ones(512, 8)).mean().backward()
        optimizer.step()
"""


def test_modules_and_phases_in_the_command_and_the_exports(script, runs):
    run_python(script(MODEL), env="torch", OPSCOPE_DIR=runs)
    rows = report("profile", runs, "--by", "module")["rows"]
    by_path = {"/".join(row["path"]): row for row in rows}
    assert {row["name"] for row in rows if row["parent"] is None} == {
        "forward",
        "backward",
        "optimizer",
    }
    assert (by_path["forward/0/1"]["module"], by_path["forward/0/1"]["calls"]) == ("0.1", 4)
    assert by_path["backward/0/1"]["calls"] >= 8 and by_path["optimizer/aten::add_"]["calls"] == 16
    for index, row in enumerate(rows):
        inside = [each["inclusive"]["sum"] for each in rows if each["parent"] == index]
        assert inside == sorted(inside, reverse=True)
        assert sum(inside) + row["exclusive"]["sum"] == pytest.approx(row["inclusive"]["sum"])
    text = run_opscope("profile", runs, "--by", "module").stdout
    assert " more\n" in text and len(text.splitlines()) < len(rows)

    export = "export", runs, "--by", "module", "-o", "-", "--format"
    assert "data=backward" in run_opscope(*export, "cali").stdout
    events = json.loads(run_opscope(*export, "perfetto").stdout)["traceEvents"]
    modules = [event["name"] for event in events if event.get("cat") == "module"]
    assert modules.count("backward") == modules.count("optimizer") == 4 and "5" in modules

    # Without totals, as in a recording whose totals know no modules, the ops are added up.
    next(runs.rglob("*.totals")).unlink()
    again = report("profile", runs, "--by", "module")["rows"]
    assert {"/".join(row["path"]): row["calls"] for row in again} == {
        path: row["calls"] for path, row in by_path.items()
    }
