"""The paper's own figures, read from the coordinates of its plots."""

AVERAGE_INFLUENCE = {"weibull": 16.02, "exponential": 36.93, "dic": 9.7, "lt": 8.3}
MAE = {
    world: dict(zip(("TCoverageLearner", "KRR", "CIC", "DIC"), errors, strict=True))
    for world, errors in {
        "weibull": (1.08, 2.81, 4.23, 6.01),
        "exponential": (3.55, 7.65, 0.86, 10.90),
        "dic": (2.52, 4.62, 2.13, 5.41),
        "lt": (0.82, 2.29, 1.73, 2.55),
        "MemeTracker": (2.25, 18.16, 4.31, 9.00),
    }.items()
}
# On MemeTracker:
BY_FEATURES = {128: (8.67, 8), 1024: (5.70, 40), 8192: (2.25, 240)}  # W: MAE, seconds
SEED_REACH = {"TCoverageLearner": 79.1, "KRR": 77.0, "CIC": 80.3, "DIC": 60.8}


def margin(world: str) -> float:
    return MAE[world]["TCoverageLearner"] / MAE[world]["KRR"]
