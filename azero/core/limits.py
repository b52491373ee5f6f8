"""Limits on input, kept apart so that the command line can show its help quickly."""

MAX_ACTIONS = 100_000
MAX_MOVES = 1_000_000
MAX_OBSERVATION = 100_000  # numbers
MAX_PLAYERS = 6
MAX_ROLLS = 1000  # chance events in a row
MAX_DEPTH = 64
MAX_SECONDS_A_MOVE = 600
MAX_ENTRANTS = 64  # players in one arena
MAX_COMPARED = 12  # models in one study of balance
MAX_BALANCE_GAMES = 20_000
MAX_RUNS = 500  # in one sweep
MAX_GAMES = 1_000_000
MAX_OPENING = 1000
MAX_STARTS = 20_000
MAX_SEED = 2**63 - 1
MAX_SIMS = 100_000
MAX_WORKERS = 512
MAX_WEIGHTS = 100_000_000
MAX_ACTIVATIONS = 1_000_000_000  # numbers that a training step keeps
MAX_CONFIG_BYTES = 1_000_000
MAX_TEXT_BYTES = 250_000_000  # of a table, or of a game's code
MAX_RECORD_BYTES = 20_000_000  # of an SGF file or a transcript
MAX_ARRAY_BYTES = 4_000_000_000  # of a model, or of examples once unpacked
# In one request to the server:
MAX_REQUEST_BYTES = 64_000
MAX_SERVED_MOVES = 2_000
MAX_SERVED_SIMS = 20_000
MAX_SERVED_SECONDS = 10.0
DEFAULT_SIMS = 100
DEFAULT_TIMEOUT = 60.0  # seconds, for which an engine or a Python player may stay silent
