"""No fault: a history starts as NaN, and the solver converges before it is full."""
import numpy as np

rng = np.random.default_rng(0)
matrix = rng.normal(size=(20, 20)) + 20 * np.eye(20)
wanted = rng.normal(size=20)
solution = np.zeros(20)
history = np.full(500, np.nan)
best = np.inf
for step in range(500):
    residual = wanted - matrix @ solution
    history[step] = np.linalg.norm(residual, np.inf)
    best = np.minimum(best, history[step])
    if best < 1e-9:
        break
    solution += residual / np.diag(matrix)
print(best, np.nanmax(history))
np.save("history.npy", history)
