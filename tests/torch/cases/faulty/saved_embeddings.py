"""An empty document's embedding is 0 / 0, and goes into the saved index unnoticed."""
import io

import torch
import torch.nn.functional as F
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

embed = nn.Embedding(20, 6, padding_idx=0)
tokens = torch.randint(1, 20, (5, 7))
tokens[3] = 0
with torch.inference_mode():
    pooled = embed(tokens).sum(dim=1) / (tokens != 0).sum(dim=1, keepdim=True)  # origin
    index = F.normalize(pooled, dim=1)
    torch.save({"index": index, "table": embed.weight}, io.BytesIO())
print("documents:", len(index))
