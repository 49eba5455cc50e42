"""Weeks of spend and sales, beside a marketing mix model that is sampled."""
