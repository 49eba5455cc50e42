"""Learned features: each source's own curve, and three ways to learn whom the sources share."""
