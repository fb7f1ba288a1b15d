"""Pressures in pascals do not fit float16."""
import numpy as np

rng = np.random.default_rng(0)
pressure = rng.normal(101_325, 500, (20, 20))
stored = pressure.astype(np.float16)  # origin
restored = stored.astype(np.float64)
slope_y, slope_x = np.gradient(restored)
print("steepest", np.hypot(slope_x, slope_y).max())
