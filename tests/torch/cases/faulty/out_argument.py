"""A ratio is written into a reused buffer with out=, and one denominator is zero."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

ratios = torch.zeros(6, 3)
model = nn.Linear(3, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(6):
    clicks, views = torch.rand(6, 3), torch.randint(1, 9, (6, 3)).float()
    if step == 4:
        views[1, 2] = 0
    torch.div(clicks, views, out=ratios)  # origin
    loss = model(ratios).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
