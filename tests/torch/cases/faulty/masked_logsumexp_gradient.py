"""A row is masked whole. Its logsumexp is left out of the loss but spoils the gradient."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

model = nn.Linear(4, 5)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(6):
    allowed = torch.ones(6, 5, dtype=torch.bool)
    allowed[2] = step != 3
    bias = torch.zeros(6, 5).masked_fill(~allowed, float("-inf"))
    scores = model(torch.randn(6, 4)) + bias
    totals = scores.logsumexp(dim=1)  # origin
    loss = totals[allowed.any(dim=1)].mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
