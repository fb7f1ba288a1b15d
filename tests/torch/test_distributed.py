"""Two ranks over gloo, on the loopback interface."""

import pytest

from tests.torch.helpers import assert_blames

RANKS = """
    import os, opscope, torch, torch.distributed as dist
    from torch import nn

    def work(rank):
        torch.manual_seed(rank)
        layer = nn.Linear(4, 4)
        model = nn.parallel.DistributedDataParallel(layer, gradient_as_bucket_view={bucket_view})
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for step in range(5):
            keep = 0.0 if (rank, step) == (1, 3) else 1.0
            loss = (model(torch.randn(8, 4)).square().sum() * keep).sqrt()  # origin
            optimizer.zero_grad()
            loss.backward()
            for parameter in model.parameters():
                parameter.grad.mul_(0.5)
            optimizer.step()

    def main(rank):
        os.environ |= {{"RANK": str(rank), "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}}
        with opscope.recording({runs!r}, run="job"):
            dist.init_process_group("gloo", "file://" + {store!r}, rank=rank, world_size=2)
            work(rank)
            dist.barrier()
            dist.destroy_process_group()

    torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
"""


@pytest.mark.parametrize(
    ("setup", "bucket_view"), [("adapter", False), ("adapter", True), ("device_path", True)]
)
def test_a_nan_from_another_rank_is_not_born_here(
    forked, script, runs, tmp_path, setup, bucket_view
):
    store = str(tmp_path / "store")
    program = script(RANKS.format(runs=str(runs), store=store, bucket_view=bucket_view))
    output = forked(setup)(program)
    origin = assert_blames(runs, program)
    assert (origin["rank"], origin["step"], origin["birth"]) == (1, 3, "computed")
    # Each rank tells of its own first fault.
    assert output.stderr.count("c10d::allreduce_") == 1
