"""The search for networks of bounded treewidth. `search.py` has the overview."""
