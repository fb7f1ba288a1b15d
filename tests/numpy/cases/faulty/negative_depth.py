"""A shallow-water scheme drives the depth below zero. Everything is updated in place, through views."""
import numpy as np

cells = 200
state = np.zeros((2, cells))
depth, momentum = state
depth[:] = np.where(np.arange(cells) < cells // 2, 1.0, 0.01)
flux = np.empty_like(state)
for _ in range(150):
    speed = np.abs(momentum / depth) + np.sqrt(9.81 * depth)  # origin
    step = 0.4 / speed.max()
    flux[0] = momentum
    np.add(momentum**2 / depth, 0.5 * 9.81 * depth**2, out=flux[1])
    state[:, 1:-1] -= 0.5 * step * (flux[:, 2:] - flux[:, :-2])
print("volume", depth.sum())
