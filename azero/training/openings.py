"""Where self-play games start."""

import numpy as np

from azero.game.base import Game, Integers
from azero.game.positions import Positions, random_openings
from azero.search.evaluators import Evaluator, Leaves
from azero.seeds import Seeds, derive_all, draw_all, uniform_all

_LENGTH, _MOVES, _IS_GUIDED = -1, -2, -4  # children of a game's seed
_CARELESS_MOVES = 0.15  # of a guided opening, so that it meets what the policy would never play


def openings(
    game: Game, evaluator: Evaluator, seeds: Seeds, longest: int, guided_share: float
) -> Positions:
    """Random moves reach odd positions. Moves drawn from the policy reach those of good games.

    A guided opening is half as long, which leaves the early moves of such games to search.
    """
    is_guided = uniform_all(seeds, _IS_GUIDED) < guided_share
    lengths = derive_all(seeds, _LENGTH) % (np.where(is_guided, longest // 2, longest) + 1)

    def choose(before: Positions, rows: Integers, draws: Seeds) -> Integers:
        logits = np.zeros(before.status.legal.shape, np.float32)
        asked = is_guided[rows] & (uniform_all(draws, 1) > _CARELESS_MOVES)
        if asked.any():
            own = before[asked]
            logits[asked], _ = evaluator(
                Leaves(own.states, own.status.to_play, own.plies, draws[asked])
            )
        logits[~before.status.legal] = -np.inf
        return draw_all(np.exp(logits - logits.max(axis=1, keepdims=True)), draws)

    return random_openings(game, lengths, derive_all(seeds, _MOVES), choose)
