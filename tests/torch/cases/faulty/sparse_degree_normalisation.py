"""An isolated node has degree zero, and the infinite weight travels through a sparse matrix."""
import torch
import torch.nn.functional as F
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

edges = torch.tensor([[0, 1, 2, 3], [1, 0, 1, 3]])
degree = torch.tensor([1.0, 2.0, 1.0, 0.0])
scale = degree.pow(-0.5)  # origin
adjacency = torch.sparse_coo_tensor(edges, scale[edges[0]] * scale[edges[1]], (4, 4))
layer = nn.Linear(3, 2)
optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
for step in range(3):
    logits = torch.sparse.mm(adjacency, layer(torch.randn(4, 3)))
    loss = F.cross_entropy(logits, torch.tensor([0, 1, 0, 1]))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
