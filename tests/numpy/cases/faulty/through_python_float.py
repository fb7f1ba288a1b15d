"""The mean of an empty selection passes through Python's own arithmetic before it is used."""
import numpy as np

rng = np.random.default_rng(0)
signal = rng.normal(size=500)
outliers = signal[np.abs(signal) > 10]
level = float(outliers.mean())  # origin
gain = 1.0 / (1.0 + abs(level))
smoothed = np.convolve(signal * gain, np.ones(5) / 5, mode="same")
print("power %.3f" % np.mean(smoothed**2))
