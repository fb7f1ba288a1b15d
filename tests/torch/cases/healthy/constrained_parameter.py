"""No fault: forbidden transitions of a learned matrix are fixed at -inf, and stay there."""
import torch
import torch.nn.functional as F
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

transitions = nn.Parameter(torch.randn(4, 4))
with torch.no_grad():
    transitions[:, 0] = float("-inf")
optimizer = torch.optim.Adam([transitions], lr=0.05)
for step in range(6):
    source, target = torch.randint(0, 4, (8,)), torch.randint(1, 4, (8,))
    loss = F.cross_entropy(transitions[source], target)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
