"""No fault: each 0 / 0 or log(0) is discarded, in four usual ways."""
import numpy as np

rng = np.random.default_rng(0)
np.seterr(all="ignore")
for _ in range(5):
    counts = rng.poisson(0.7, 100).astype(float)
    totals = counts * rng.uniform(size=100)
    first = np.nan_to_num(totals / counts)
    second = np.where(counts > 0, np.log(counts), 0)
    third = np.divide(totals, counts, out=np.zeros(100), where=counts > 0)
    fourth = totals / counts
    fourth[np.isnan(fourth)] = 0
print(first.sum(), second.sum(), third.sum(), fourth.sum())
