"""No fault: np.empty() gets memory that held NaN, and is filled piece by piece."""
import numpy as np

np.seterr(all="ignore")
for _ in range(10):
    scratch = np.zeros(64) / np.zeros(64)
    del scratch
    table = np.empty(64)
    table[:32] = np.linspace(0, 1, 32)
    table[np.arange(32, 64)] = 1.0
print(table.cumsum()[-1])
