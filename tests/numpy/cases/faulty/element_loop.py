"""Gaussian elimination without pivoting meets a zero pivot, one element at a time."""
import numpy as np

matrix = np.array([[1.0, 2, 3, 1], [2, 4, 7, 2], [1, 3, 2, 5]])
for pivot in range(3):
    for row in range(pivot + 1, 3):
        factor = matrix[row, pivot] / matrix[pivot, pivot]  # origin
        for column in range(4):
            matrix[row, column] -= factor * matrix[pivot, column]
solution = np.zeros(3)
for row in reversed(range(3)):
    solution[row] = (matrix[row, 3] - matrix[row, :3] @ solution) / matrix[row, row]
print(solution)
