"""A hand-written sign step divides by a gradient of zero, in the run's last update."""
import torch

torch.set_num_threads(1)
torch.manual_seed(0)

weight = torch.randn(4, requires_grad=True)
for step in range(5):
    x = torch.randn(8, 4)
    if step == 4:
        x[:, 1] = 0
    loss = (x @ weight).square().mean()
    loss.backward()
    with torch.no_grad():
        direction = weight.grad / weight.grad.abs()  # origin
        weight -= 0.01 * direction
        weight.grad.zero_()
print("final loss:", loss.item())
