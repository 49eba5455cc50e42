"""Choosing sources and splitting budgets with a model. docs/method.md describes the methods."""

from reachcurve.planning.evaluation import evaluate_plan
from reachcurve.planning.frontier import plan_frontier
from reachcurve.planning.plan import select_seeds
from reachcurve.planning.spend.allocation import allocate_budget
from reachcurve.planning.spend.responses import response_curves

__all__ = ["allocate_budget", "evaluate_plan", "plan_frontier", "response_curves", "select_seeds"]
