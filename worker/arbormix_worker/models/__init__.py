"""Probability models and their inference."""
