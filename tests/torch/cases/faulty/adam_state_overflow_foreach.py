"""A huge gradient overflows Adam's second moment. The weights stay finite but never move again."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

model = nn.Linear(4, 1)
optimizer = torch.optim.Adam(model.parameters(), foreach=True)
for step in range(9):
    x = torch.randn(8, 4) * (1e24 if step == 5 else 1)
    loss = model(x).abs().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()  # origin
print("final loss:", loss.item())
