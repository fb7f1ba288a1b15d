"""A constant column has no spread, so standardising it divides 0 by 0; the fit is solved from it."""
import numpy as np

rng = np.random.default_rng(0)
features = np.column_stack([rng.normal(size=(50, 3)), np.full(50, 2.0)])
target = rng.normal(size=50)
scaled = (features - features.mean(axis=0)) / features.std(axis=0)  # origin
weights = np.linalg.inv(np.dot(scaled.T, scaled) + np.eye(4)).dot(scaled.T @ target)
print(weights)
