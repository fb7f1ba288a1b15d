"""No fault: the printed distances hold Inf on purpose, for nodes that cannot be reached."""
import numpy as np

edges = [(0, 1, 2.0), (1, 2, 1.5), (0, 2, 4.0), (3, 4, 1.0)]
distance = np.array([0.0] + [float("inf")] * 4)
for _ in range(4):
    for start, end, length in edges:
        distance[end] = min(distance[end], distance[start] + length)
print(distance)
