"""The size limits of the hypersphere functions."""

# A float represents every count, and every mass N + M, exactly.
MAX_INITIAL = 10**15
MAX_ROUNDS = 10**15
MAX_BUDGET = 10**12

# These bound the time and memory of one call.
MAX_SCHEDULE_LENGTH = 10**7
MAX_CANDIDATES = 10**8
MAX_LAYERS = 10**4
MAX_ATTACK_POINTS = 10**8
MAX_WINDOW_VALUES = 10**9
MAX_NEAREST_OUT_WINDOW = 2000

# These bound one audit: the candidate totals searched, the points simulated (under nearest-out, in
# windows per anomaly) and the coordinates written.
MAX_SEARCH_COST = 10**8
MAX_SIMULATED_POINTS = 10**7
MAX_NEAREST_OUT_WINDOWS = 100
MAX_POISON_VALUES = 10**8
