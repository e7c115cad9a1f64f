"""The mathematics of Arbormix, and the Dask tasks that run it."""
