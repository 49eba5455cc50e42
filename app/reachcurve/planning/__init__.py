"""Choosing and judging seed sets from a model. docs/plans.md describes the methods."""

from reachcurve.planning.evaluation import evaluate_plan
from reachcurve.planning.frontier import plan_frontier
from reachcurve.planning.plan import select_seeds

__all__ = ["evaluate_plan", "plan_frontier", "select_seeds"]
