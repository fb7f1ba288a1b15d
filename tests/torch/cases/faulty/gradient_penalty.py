"""A dead critic has a zero gradient, whose hand-written norm has no gradient itself."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

critic = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
optimizer = torch.optim.RMSprop(critic.parameters(), lr=1e-3)
for step in range(5):
    x = torch.randn(64, 3, requires_grad=True)
    (slope,) = torch.autograd.grad(critic(x).sum(), x, create_graph=True)
    norm = slope.square().sum(dim=1).sqrt()  # origin
    loss = (norm - 1).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
