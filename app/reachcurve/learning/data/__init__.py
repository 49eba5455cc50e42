"""Cascades as columns, and as counts for each source set and bin of time."""
