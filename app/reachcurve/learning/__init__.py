"""Cascades in, a time-varying coverage function out. NumPy and SciPy only."""
