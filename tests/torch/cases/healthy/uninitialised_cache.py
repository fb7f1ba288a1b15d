"""No fault: a key cache from torch.empty is a buffer, filled in place one position at a time."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)
torch.use_deterministic_algorithms(True)  # makes uninitialised memory read as NaN on every run


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.key = nn.Linear(4, 4)
        self.register_buffer("keys", torch.empty(16, 4))

    def forward(self, x, position):
        self.keys.index_copy_(0, torch.tensor([position]), self.key(x))
        seen = self.keys[: position + 1]
        return (x @ seen.T).softmax(dim=1) @ seen


decoder = Decoder().double()
x = torch.randn(1, 4, dtype=torch.float64)
with torch.no_grad():
    for position in range(8):
        x = decoder(x, position)
print("final state:", x.tolist())
