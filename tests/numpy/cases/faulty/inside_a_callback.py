"""The fault lies in a function that NumPy calls back; a guarded logarithm before it is harmless."""
import numpy as np

rng = np.random.default_rng(0)
counts = rng.poisson(1.0, (8, 10)).astype(float)
with np.errstate(divide="ignore"):
    shown = np.where(counts > 0, np.log10(counts), 0.0)


def entropy(row):
    share = row / row.sum()
    bits = np.log2(share)  # origin
    return -(share * bits).sum()


print(shown.max(), np.apply_along_axis(entropy, 1, counts).mean())
