"""No fault: the scaler overflows the float16 loss itself, and a fused optimizer skips those steps."""
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)

model = nn.Linear(6, 3)
optimizer = torch.optim.Adam(model.parameters(), fused=True)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**20, backoff_factor=0.125)
for step in range(10):
    with torch.autocast("cpu", dtype=torch.float16):
        loss = model(torch.randn(16, 6)).abs().mean().view(1)
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
print("final loss:", loss.item(), "scale:", scaler.get_scale())
