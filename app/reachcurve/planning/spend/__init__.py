"""Splitting money among sources. The reach is concave in the amounts, so the best split is a convex problem."""
