"""No fault: NaN marks the gaps of a curve, and the printed result keeps them."""
import numpy as np

x = np.linspace(-2, 2, 9)
print(np.round(np.where(np.abs(x) < 1, np.nan, x) ** 2, 1))
