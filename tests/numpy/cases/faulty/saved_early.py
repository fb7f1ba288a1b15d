"""A sample of zeros is normalised and saved, and the program goes on to other work."""
import io

import numpy as np

samples = np.array([[1.0, 2.0], [0.0, 0.0]])
shares = samples / samples.sum(axis=1, keepdims=True)  # origin
np.save(io.BytesIO(), shares)
level = np.linspace(0, 1, 8)
for _ in range(50):
    level = 0.9 * level + 0.1
print(level.mean())
