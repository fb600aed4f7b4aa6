"""Plain NumPy versions of the kernels, written from the definitions."""
