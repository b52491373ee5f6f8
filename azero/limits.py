"""Numbers that the command line shows in its help, kept apart so that it imports quickly."""

MAX_GAMES = 1_000_000
MAX_OPENING = 1000
MAX_SEED = 2**63 - 1
MAX_SIMS = 100_000
MAX_WORKERS = 512
DEFAULT_SIMS = 100
