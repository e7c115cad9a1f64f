"""Gaussian models given by a sparse precision matrix, and the solvers that answer them."""
