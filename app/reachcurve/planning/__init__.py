"""Choosing seed sets from a model."""
