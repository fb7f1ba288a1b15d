"""Each body attracts itself at distance 0. The Inf becomes NaN a line later."""
import numpy as np

rng = np.random.default_rng(0)
position = rng.normal(size=(30, 3))
velocity = np.zeros_like(position)
energies = []
for _ in range(20):
    offset = position[None] - position[:, None]
    strength = np.sum(offset**2, axis=-1) ** -1.5  # origin
    velocity += 0.01 * np.einsum("ij,ijk->ik", strength, offset)
    position += 0.01 * velocity
    energies.append(0.5 * np.sum(velocity**2))
print("kinetic energy", energies[-1])
