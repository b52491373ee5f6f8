"""How a game wants to be run, which follows from whether its rules are compiled."""

from typing import NamedTuple


class Execution(NamedTuple):
    holds_gil: bool  # then workers are processes, and no two threads call the rules at once
    looks_ahead_in_tree: bool  # search tries each move for a win at every node, not just the root
    fewest_games: int  # for a worker in a match; with fewer, threads mostly wait for the GIL
    anchor_sims: int  # of the rollout search that anchors the rating curve
    # Where positions are cheap, many short searches teach the most. Slow rules make each position
    # worth more search and more training. These are the lowest defaults of three settings:
    sims: int
    proofs: int
    reuse: float


COMPILED = Execution(False, True, fewest_games=32, anchor_sims=100, sims=8, proofs=0, reuse=3.0)
INTERPRETED = Execution(True, False, fewest_games=1, anchor_sims=10, sims=24, proofs=8, reuse=4.0)
