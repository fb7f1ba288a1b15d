"""No fault: the mask is log(0), and only an argmax ever reads the masked scores."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

head = nn.Linear(6, 10)
allowed = torch.ones(10)
chosen = []
with torch.no_grad():
    for _ in range(6):
        choice = (head(torch.randn(6)) + allowed.log()).argmax().item()
        allowed[choice] = 0
        chosen.append(choice)
print("chosen:", chosen)
