"""Discrete networks of bounded treewidth, forests among them, and their mixtures."""
