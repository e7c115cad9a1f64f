"""The Arbormix coordinator: REST routes, table intake, catalogue and job runner."""
