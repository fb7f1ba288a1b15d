"""No fault: Inf marks a missing edge, and every node is reached in the end."""
import numpy as np

rng = np.random.default_rng(0)
nodes = 30
distance = np.full((nodes, nodes), np.inf)
np.fill_diagonal(distance, 0)
for node in range(nodes):
    distance[node, (node + 1) % nodes] = rng.uniform(1, 2)
for via in range(nodes):
    distance = np.minimum(distance, distance[:, via, None] + distance[via])
print("diameter", distance.max())
