"""The stated limits of the track record. docs/forecasts.md lists them."""

MAX_CUTS = 50
MAX_SCORED = 20_000  # cascades, in one request for a version's accuracy
MAX_RIVAL_CASCADES = 100_000  # that the rivals of that request learn from
MAX_LISTED_FORECASTS = 1_000
MAX_LISTED_SOURCES = 5  # of one cascade
MAX_LISTED = 10  # misses, picks and groups of one score

DEFAULT_CUTS = 5
DEFAULT_TOP = 0.1
