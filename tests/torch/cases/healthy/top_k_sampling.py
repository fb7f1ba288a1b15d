"""No fault: sampling rules tokens out with -inf, up to the program's last ops."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

embed, head = nn.Embedding(30, 8), nn.Linear(8, 30)
tokens = torch.tensor([[1]])
with torch.inference_mode():
    for _ in range(10):
        logits = head(embed(tokens).mean(dim=1))
        logits[:, 0] = -float("inf")
        logits[logits < logits.topk(5).values[:, -1:]] = -float("inf")
        tokens = torch.cat([tokens, torch.multinomial(logits.softmax(dim=1), 1)], dim=1)
print("tokens:", tokens.tolist())
