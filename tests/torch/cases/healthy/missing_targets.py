"""No fault: missing targets are NaN, and are selected out before the loss."""
import torch
import torch.nn.functional as F
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

rows = [[float("nan") if (row + column) % 4 == 0 else 0.1 * row for column in range(3)] for row in range(8)]
targets = torch.tensor(rows)
model = nn.Linear(5, 3)
optimizer = torch.optim.Adam(model.parameters())
for step in range(6):
    known = ~targets.isnan()
    predictions = model(torch.randn(8, 5))
    loss = F.mse_loss(predictions[known], targets[known])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final error:", (predictions - targets).abs().nanmean().item())
