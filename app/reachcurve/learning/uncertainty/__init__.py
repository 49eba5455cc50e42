"""The variances that the intervals of a model are made from."""
