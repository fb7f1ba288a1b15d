"""A background thread standardises each batch, and one feature is constant."""
import queue
import threading

import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)


def prefetch(batches):
    generator = torch.Generator().manual_seed(1)
    for index in range(6):
        x = torch.randn(8, 4, generator=generator)
        if index == 3:
            x[:, 2] = 1.0
        batches.put((x - x.mean(dim=0)) / x.std(dim=0))  # origin


model = nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batches = queue.Queue(maxsize=2)
threading.Thread(target=prefetch, args=(batches,)).start()
for step in range(6):
    loss = model(batches.get()).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
