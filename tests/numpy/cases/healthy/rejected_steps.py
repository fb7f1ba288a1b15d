"""No fault: a line search tries points outside the domain, sees NaN and backs off."""
import numpy as np

np.seterr(all="ignore")


def cost(x):
    return np.sum(x - np.log(x))


x = np.array([4.0, 0.2, 9.0])
for _ in range(15):
    slope = 1 - 1 / x
    step = 16.0
    while not cost(x - step * slope) <= cost(x):
        step /= 2
    x = x - step * slope
print(x, cost(x))
