"""The stated limits of planning. docs/plans.md lists them, and a test keeps the two in step."""

from reachcurve.limits import MIB

NEGLIGIBLE_GAIN = 1e-3  # of the reach so far
TARGET_TOLERANCE = 1e-6
THIN_CASCADES = 5  # a pick seen in fewer brings a warning

DEFAULT_ADDITIONS = 5
DEFAULT_NEIGHBOURS = 10
DEFAULT_POINTS = 20
DEFAULT_RESPONSE_POINTS = 20

MIN_COST = 1e-12  # but for 0
MAX_AMOUNT = 10**18  # a cost, budget or target
EXACT_CANDIDATES = 16  # of so few, every subset is tried
MAX_FRONTIER_POINTS = 100
MAX_OVERLAP_SOURCES = 50
MAX_ADDITIONS = 100
MAX_NEIGHBOURS = 1_000
MAX_EXPLAINED = 20
MAX_ROUNDS = 1_000
MAX_MIN_CASCADES = 10**9
MAX_SPLIT_SOURCES = 10_000
SPLIT_TOLERANCE = 1e-6  # a split within this share of its bound counts as the best
SPLIT_COST_TOLERANCE = 1e-4  # the same for the cost of a target, which moves more where the reach flattens
MAX_RESPONSE_SOURCES = 100
MAX_RESPONSE_POINTS = 100
MAX_SCHEDULE_SOURCES = 200
MAX_SCHEDULE_AMOUNTS = 100_000  # periods times regions times sources
MAX_CONTRIBUTION_CASCADES = 1_000_000  # that a server reads for one answer
MAX_CONTRIBUTION_PERIODS = 10_000
MAX_CONTRIBUTION_ROWS = 200_000  # sources summed over periods
CACHE_BYTES = 512 * MIB  # models prepared for a deadline

# Work is counted in numbers read, never in seconds, so that an answer does not depend on the machine or its load.
GREEDY_WORK = 1_000_000_000
SWAP_WORK = 50_000_000
BOUND_WORK = 100_000_000
BRANCH_WORK = 50_000_000
SPLIT_WORK = 1_000_000_000
CALL_WORK = 10_000  # what any pass costs, however short
