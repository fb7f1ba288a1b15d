"""A filter's spectrum has an exact zero. The values are complex, and numpy.fft is imported late."""
import numpy as np

rng = np.random.default_rng(0)
kernel = np.zeros(64)
kernel[:2] = 0.5
blurred = rng.normal(size=64)
spectrum = np.fft.rfft(blurred) / np.fft.rfft(kernel)  # origin
print(np.round(np.fft.irfft(spectrum)[:4], 2))
