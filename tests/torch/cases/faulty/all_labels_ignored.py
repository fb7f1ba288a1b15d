"""With loader workers, one batch has only ignored labels, so its mean loss is 0 / 0."""
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.set_num_threads(1)
torch.manual_seed(0)

labels = torch.randint(0, 3, (24,))
labels[16:20] = -100
loader = DataLoader(TensorDataset(torch.randn(24, 5), labels), batch_size=4, num_workers=2)
model = nn.Linear(5, 3)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in loader:
    loss = F.cross_entropy(model(x), y)  # origin
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
