"""Under vmap and grad, one sample has a residual of zero, where the root's slope is infinite."""
import torch

torch.set_num_threads(1)
torch.manual_seed(0)


def sample_loss(weight, x, y):
    residual = (x @ weight - y).square()
    return residual.sqrt()  # origin


weight = torch.randn(3)
for step in range(5):
    x, y = torch.randn(8, 3), torch.randn(8)
    if step == 3:
        x[2], y[2] = 0.0, 0.0
    gradients = torch.vmap(torch.func.grad(sample_loss), in_dims=(None, 0, 0))(weight, x, y)
    weight = weight - 0.1 * gradients.mean(dim=0)
print("final weight:", weight.tolist())
