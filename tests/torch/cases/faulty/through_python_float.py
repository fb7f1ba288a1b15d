"""The mean of no rewards becomes a Python float, and comes back as a baseline."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

policy = nn.Linear(4, 1)
optimizer = torch.optim.SGD(policy.parameters(), lr=0.01)
for step in range(6):
    rewards = torch.rand(8)
    finished = rewards > (2.0 if step == 4 else 0.1)
    baseline = rewards[finished].mean().item()  # origin
    loss = (policy(torch.randn(8, 4)).squeeze(1) * (rewards - baseline)).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
