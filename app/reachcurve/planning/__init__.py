"""Choosing sources and splitting budgets with a model. docs/method.md describes the methods."""
