"""The very first fused step overflows Adam's second moment, before its state is known as such."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

model = nn.Linear(4, 1)
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
for step in range(6):
    x = torch.randn(8, 4) * (1e24 if step == 0 else 1)
    loss = model(x).abs().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()  # origin
print("final loss:", loss.item())
