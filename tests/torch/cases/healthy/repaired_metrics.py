"""No fault: the accuracy of an absent class is 0 / 0, and is replaced or left out."""
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

model = nn.Linear(4, 5)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(5):
    labels = torch.randint(0, 3, (12,))
    logits = model(torch.randn(12, 4))
    loss = F.cross_entropy(logits, labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    hits = torch.bincount(labels, (logits.argmax(dim=1) == labels).float(), minlength=5)
    accuracy = hits / torch.bincount(labels, minlength=5)
    print("accuracy:", accuracy.nan_to_num().mean().item(), float(np.nanmean(accuracy.numpy())))
