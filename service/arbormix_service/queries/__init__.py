"""Queries: what may be asked, how a body is read, how the work is paced, and the replies."""
