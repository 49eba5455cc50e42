"""Simulated shops with spend, beside a marketing mix model."""
