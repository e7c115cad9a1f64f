"""The task graphs. This is the only package that imports Dask."""
