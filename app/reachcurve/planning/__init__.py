"""Choosing seed sets from a model."""

from reachcurve.planning.greedy import select_seeds

__all__ = ["select_seeds"]
