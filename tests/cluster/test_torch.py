"""PyTorch's ways of starting processes, with unmodified scripts and on loopback."""

import socket

from tests.cluster.helpers import runs_in
from tests.support import marked_line, report, run_python

TRAINING = """
    import os, torch, torch.distributed as dist

    class Samples(torch.utils.data.Dataset):
        def __len__(self):
            return 6

        def __getitem__(self, index):
            sample = torch.ones(4)
            if (os.environ["RANK"], index) == ("1", int(os.environ["BAD_SAMPLE"])):
                sample = sample.sub(2).log()  # loader
            return sample

    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step, batch in enumerate(torch.utils.data.DataLoader(Samples(), num_workers=2)):
        keep = 0.0 if (dist.get_rank(), step) == (1, int(os.environ["BAD_STEP"])) else 1.0
        loss = (model(batch).square().sum() * keep).sqrt()  # model
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    dist.barrier()
    dist.destroy_process_group()
"""


def test_torchrun_with_ddp_and_loader_workers(script, runs):
    program = script(TRAINING)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    variables = {"OPSCOPE_DIR": runs, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}
    for launches, (marker, sample, step) in enumerate([("# model", -1, 3), ("# loader", 3, -1)], 1):
        run_python(
            *torchrun,
            program,
            env="torch",
            timeout=900,
            BAD_SAMPLE=sample,
            BAD_STEP=step,
            **variables,
        )
        info = report("info", runs)
        assert len(runs_in(runs)) == launches and info["state"] == "finished"
        assert sorted(process["rank"] for process in info["by_process"]) == [0, 0, 0, 1, 1, 1]
        origin = report("why", runs)["origin"]
        assert (origin["rank"], origin["file"]) == (1, str(program))
        assert origin["line"] == marked_line(program, marker)
