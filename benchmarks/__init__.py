"""Benchmarks. Run one from the repository root with `python -m benchmarks.NAME`."""
