"""A function mapped over an ensemble takes the logarithm of a negative variance."""
import torch

torch.set_num_threads(1)
torch.manual_seed(0)


def log_variance(samples):
    variance = samples.square().mean() - samples.mean().square() - 1e-3
    return variance.log()  # origin


ensemble = torch.randn(5, 20)
ensemble[3] = 2.0
scores = torch.vmap(log_variance)(ensemble)
print("final score:", (scores * 0.5).mean().item())
