"""No fault: impossible transitions are log(0), which logaddexp and max absorb."""
import numpy as np

rng = np.random.default_rng(0)
with np.errstate(divide="ignore"):
    moves = np.log(np.array([[0.9, 0.1, 0.0], [0.0, 0.8, 0.2], [0.3, 0.0, 0.7]]))
    belief = np.log(np.array([1.0, 0.0, 0.0]))
for evidence in np.log(rng.uniform(0.1, 1, (40, 3))):
    belief = np.logaddexp.reduce(belief[:, None] + moves, axis=0) + evidence
print("log likelihood", np.logaddexp.reduce(belief))
