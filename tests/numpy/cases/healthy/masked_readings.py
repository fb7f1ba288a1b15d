"""No fault: invalid readings from a file are masked, or left out by NaN-aware statistics."""
import numpy as np

readings = np.genfromtxt(["1,2,", "4,,6", "7,8,9", ",3,1"], delimiter=",")
scaled = (readings - np.nanmedian(readings, axis=0)) / np.nanstd(readings, axis=0)
print(np.nanpercentile(scaled, [25, 75]))
print(np.ma.masked_invalid(scaled).mean(axis=0))
