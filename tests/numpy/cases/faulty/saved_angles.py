"""Rounding puts a cosine just above 1. Nothing is printed: the result is saved."""
import numpy as np

rng = np.random.default_rng(0)
vectors = rng.normal(size=(100, 3))
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
angles = np.arccos(vectors @ vectors.T)  # origin
order = rng.permutation(100)
table = np.concatenate([np.degrees(angles[order[:50]]), np.zeros((1, 100))])
np.save("angles.npy", table.T)
