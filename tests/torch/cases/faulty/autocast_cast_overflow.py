"""Autocast narrows a raw timestamp to float16 inside the first layer."""
import torch
import torch.nn.functional as F
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)


class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.read = nn.Linear(3, 8)
        self.out = nn.Linear(8, 1)

    def forward(self, x):
        hidden = self.read(x)  # origin
        return self.out(F.layer_norm(hidden, (8,)))


model = Forecaster()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(6):
    x = torch.randn(8, 3)
    x[:, 0] = 20000.0 * step
    with torch.autocast("cpu", dtype=torch.float16):
        loss = model(x).float().square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
