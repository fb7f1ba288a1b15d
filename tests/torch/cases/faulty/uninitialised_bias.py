"""A parameter made with torch.empty is never initialised."""
import torch
import torch.nn.functional as F
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)
torch.use_deterministic_algorithms(True)  # makes uninitialised memory read as NaN on every run

weight = nn.Parameter(torch.empty(2, 4))
bias = nn.Parameter(torch.empty(2))  # origin
nn.init.xavier_uniform_(weight)
optimizer = torch.optim.SGD([weight, bias], lr=0.1)
for step in range(3):
    loss = F.linear(torch.randn(8, 4), weight, bias).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
