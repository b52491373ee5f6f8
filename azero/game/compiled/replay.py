"""Plays the same random games with compiled rules and in Python, and compares every answer."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from azero.core.seeds import derive_all
from azero.errors import RulesError
from azero.game.batch import PositionBatch, place
from azero.game.common import random_actions
from azero.game.compiled.game import CompiledGame

_GAMES_AT_ONCE = 8
_TOLERANCE = 1e-5  # numpy keeps to 32 bits in some steps where compiled code has 64
_CAUSES = (
    "the usual causes are a sum that overflows np.int8 or np.bool, the order of a set, and two "
    "fields that share one array; `compiled = False` on the rules keeps them in Python"
)


def first_difference(game: CompiledGame, seed: int, steps: int) -> RulesError | None:
    """Compare about that many positions. A fault of the rules is raised."""
    done = games = 0
    while done < steps:
        seeds = derive_all(seed, games + np.arange(_GAMES_AT_ONCE))
        games += len(seeds)
        compiled = PositionBatch.initial(game, len(seeds))
        plain = PositionBatch.initial(game.plain, len(seeds))
        while len(plain) and done < 2 * steps:
            done += len(plain)
            if difference := _compare(game, compiled, plain):
                return difference
            live = plain.live
            compiled = compiled[live]
            plain = plain[live]
            seeds = derive_all(seeds[live], 0)
            actions = random_actions(game.plain, plain.states, plain.status, seeds)
            compiled = compiled.after(actions, plain.rolling)
            plain = plain.after(actions, plain.rolling)
    return None


def _compare(
    game: CompiledGame, compiled: PositionBatch, plain: PositionBatch
) -> RulesError | None:
    def differs(method: str, rows: Any, ours: Any, theirs: Any) -> RulesError | None:
        are_close = np.isclose(ours, theirs, rtol=_TOLERANCE, atol=_TOLERANCE / 10, equal_nan=True)
        for row in np.flatnonzero(rows)[~are_close.reshape(len(ours), -1).all(axis=1)]:
            wrong = f"gives another answer once it is compiled ({_CAUSES})"
            return RulesError(method, wrong, place(game.plain, plain.histories[row]))
        return None

    every = np.ones(len(plain), np.bool_)
    states = [compiled.states, game.decoder.from_plain(plain.states)]
    found = differs("play", every, *(_numbers(game, own) for own in states))
    both = compiled, plain
    found = found or differs(
        "result", every, *(np.c_[own.live, own.status.returns] for own in both)
    )
    found = found or differs("to_play", every, *(own.status.to_play for own in both))
    found = found or differs("legal", every, *(own.status.legal for own in both))
    deciding = plain.status.to_play >= 0
    if deciding.any() and not found:
        found = differs("observe", deciding, *(own[deciding].observe() for own in both))
    if plain.rolling.any() and not found:
        chances = [own[plain.rolling].chances() for own in both]
        width = max(own.shape[1] for own in chances)
        padded = [np.pad(own, [(0, 0), (0, width - own.shape[1])]) for own in chances]
        found = differs("chance", plain.rolling, *padded)
    return found


def _numbers(game: CompiledGame, states: Any) -> Any:
    return structured_to_unstructured(game.records(states), np.float64)
