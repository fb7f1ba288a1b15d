"""No fault: an inverse-CDF initialisation passes through -inf before it clamps."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)


def initialise(weight):
    with torch.no_grad():
        weight.uniform_(-1.2, 1.2).clamp_(-1, 1).erfinv_().mul_(0.02).clamp_(-0.1, 0.1)


model = nn.Linear(8, 8)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(6):
    if step % 3 == 0:
        initialise(model.weight)
    loss = model(torch.randn(4, 8)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
