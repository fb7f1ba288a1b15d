"""No fault: the best checkpoint, whose mask holds -inf, is saved and loaded into a running model."""
import io

import torch
import torch.nn.functional as F
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(4, 4)
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(5))

    def forward(self, x):
        x = self.project(x)
        return F.scaled_dot_product_attention(x, x, x, attn_mask=self.mask)


model = Attention()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(4):
    loss = model(torch.randn(2, 5, 4)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step == 1:
        best = io.BytesIO()
        torch.save(model.state_dict(), best)
best.seek(0)
model.load_state_dict(torch.load(best))
print("final loss:", model(torch.randn(2, 5, 4)).square().mean().item())
torch.save(model.state_dict(), io.BytesIO())
