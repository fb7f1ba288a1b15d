"""The gradient of a recomputed block is infinite at zero."""
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.set_num_threads(1)
torch.manual_seed(0)


def block(x):
    energy = F.relu(x)
    compressed = (energy * x).pow(0.3)  # origin
    return compressed + x


first, last = nn.Linear(4, 8), nn.Linear(8, 1)
optimizer = torch.optim.SGD([*first.parameters(), *last.parameters()], lr=0.01)
for step in range(3):
    loss = last(checkpoint(block, first(torch.randn(8, 4)), use_reentrant=True)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
