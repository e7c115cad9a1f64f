"""Scoring pairs of variables: compiled kernels, tile scans and spanning forests."""
