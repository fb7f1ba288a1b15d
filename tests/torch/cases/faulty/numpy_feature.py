"""NumPy takes the logarithm of a zero count, and PyTorch trains on it."""
import numpy as np
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

counts = np.arange(48, dtype=np.float32)[::-1].reshape(12, 4)
with np.errstate(divide="ignore"):
    features = np.log(counts)  # origin
data = torch.from_numpy(features - 2)
model = nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for batch in data.split(3):
    loss = model(batch).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
