"""The NaN is born on a worker thread, in an array large enough for NumPy to reuse temporaries."""
import numpy as np

from concurrent.futures import ThreadPoolExecutor


def spread(seed):
    samples = np.random.default_rng(seed).normal(1e4, 0.1, (40_000, 4)).astype(np.float32)
    variance = (samples**2).mean(axis=1) - samples.mean(axis=1) ** 2
    deviation = np.sqrt(variance.astype(np.float64))  # origin
    return (deviation + 1.0) * 2.0 - 2.0


with ThreadPoolExecutor(2) as pool:
    print(np.hstack(list(pool.map(spread, range(3)))).mean())
