"""Gaussian models: forests with latent factors, their mixtures, and sparse precisions."""
