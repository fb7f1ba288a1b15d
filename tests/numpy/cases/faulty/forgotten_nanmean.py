"""Missing readings are marked with NaN, and a plain mean leaves nothing else."""
import numpy as np

celsius = np.random.default_rng(0).normal(10, 3, (5, 30))
celsius[celsius < 6] = np.nan  # origin
kelvin = celsius + 273.15
print(f"mean {kelvin.mean():.1f}")
