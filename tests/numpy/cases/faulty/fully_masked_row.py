"""A row that is all padding turns the deliberate mask into NaN."""
import numpy as np

rng = np.random.default_rng(0)
scores = rng.normal(size=(4, 6))
scores[np.arange(6) >= np.array([6, 3, 0, 2])[:, None]] = -np.inf
shifted = scores - scores.max(axis=1, keepdims=True)  # origin
weights = np.exp(shifted)
weights /= weights.sum(axis=1, keepdims=True)
print((weights @ rng.normal(size=6)).tolist())
