"""A running prototype of an absent class is 0 / 0. It is assigned, not written in place."""
import torch
import torch.nn.functional as F
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)


class Prototypes(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode = nn.Linear(4, 3)
        self.register_buffer("centres", torch.zeros(3, 3))

    def forward(self, x, labels):
        features = self.encode(x)
        members = F.one_hot(labels, 3).float()
        means = members.T @ features.detach() / members.sum(dim=0).unsqueeze(1)  # origin
        self.centres = 0.9 * self.centres + 0.1 * means
        return features


model = Prototypes()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(8):
    labels = torch.arange(9) % (2 if step == 2 else 3)
    loss = F.cross_entropy(model(torch.randn(9, 4), labels), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
