"""The NaN is born in arithmetic on two integer scalars, and reaches the arrays through a list."""
import numpy as np

rng = np.random.default_rng(0)
truth = rng.integers(0, 4, 200)
guess = rng.integers(0, 3, 200)
precisions = []
for label in range(4):
    hits = np.sum((guess == label) & (truth == label))
    precisions.append(hits / np.sum(guess == label))  # origin
support = np.bincount(truth) / len(truth)
print("weighted precision", (np.array(precisions) * support).sum())
