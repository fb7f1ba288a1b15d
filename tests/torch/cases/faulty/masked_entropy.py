"""Masked actions have probability 0 and log-probability -inf, and the entropy multiplies them."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

policy = nn.Linear(4, 5)
optimizer = torch.optim.Adam(policy.parameters())
for step in range(5):
    illegal = (torch.arange(5) == 1) & (step >= 3)
    log_probs = policy(torch.randn(6, 4)).masked_fill(illegal, float("-inf")).log_softmax(dim=1)
    entropy = -(log_probs.exp() * log_probs).sum(dim=1)  # origin
    loss = -log_probs[:, 0].mean() - 0.01 * entropy.mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("final loss:", loss.item())
