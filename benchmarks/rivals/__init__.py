"""Other ways to learn influence from cascades. Each takes an `Observed` and gives an `Estimator`."""
