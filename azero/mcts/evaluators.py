"""Evaluators give each leaf of a search logits for its moves and a value for each seat."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from azero.core.seeds import Seeds
from azero.game.base import Game
from azero.game.scales import ResultScale
from azero.game.spec import Floats, Integers, States
from azero.mcts.cache import Cache
from azero.mcts.taped import Tape, TapedNetwork

_UNSCALED = ResultScale()


class Leaves(NamedTuple):
    states: States
    to_play: Integers
    plies: Integers
    seeds: Seeds


Evaluator = Callable[[Leaves], tuple[Floats, Floats]]  # gives [B, A] and [B, P]
Predictor = Callable[[Floats], tuple[Floats, Floats]]  # observations to [B, A] and [B, value_count]


@runtime_checkable
class HasTape(Protocol):
    def tape(self) -> Tape | None:
        """Return this thread's, if the predictor needs no Python."""


def rollouts(game: Game, scale: ResultScale = _UNSCALED) -> Evaluator:
    """Every move is as likely as the next, and a position is worth one random game."""

    def evaluate(leaves: Leaves) -> tuple[Floats, Floats]:
        logits = np.zeros((len(leaves.states), game.spec.actions), np.float32)
        results = game.playouts(leaves.states, leaves.plies, leaves.seeds)
        is_cut_off = np.isnan(results)
        if is_cut_off.any():
            results[is_cut_off] = game.results.at_limit
        return logits, scale.to_values(results)

    return evaluate


class NetworkEvaluator:
    """Shows the leaves to a network as their movers see them, and maps its answers back.

    With a cache, it belongs to one thread. Any `extras` after the network's values are passed on.
    """

    def __init__(
        self,
        game: Game,
        predict: Predictor,
        cache_megabytes: float = 0,
        symmetries: bool = True,
        extras: int = 0,
    ) -> None:
        self._game = game
        self._predict = predict
        self._with_tape = predict if isinstance(predict, HasTape) else None
        self._has_cache = cache_megabytes > 0
        self._cache = Cache(game.spec, cache_megabytes, symmetries, extras)
        self._taped: TapedNetwork | None = None

    def taped(self) -> TapedNetwork | None:
        """Return it in the form that a kernel of this thread can run, if it has one."""
        if not (self._with_tape and (tape := self._with_tape.tape())):
            return None
        table = self._cache.table()
        if not self._taped or self._taped.tape is not tape:
            self._taped = TapedNetwork.of(self._game.spec, tape, table)
        return self._taped

    def __call__(self, leaves: Leaves) -> tuple[Floats, Floats]:
        spec = self._game.spec
        boards = self._game.observe(leaves.states, leaves.to_play)
        if self._has_cache:
            missed, logits, values = self._cache.look_up(boards)
            if len(missed):
                self._cache.store(*self._predict(missed))
        else:
            logits, values = self._predict(boards)
        by_seat = spec.by_seat(values[:, : spec.value_count], leaves.to_play)
        values = np.concatenate([by_seat, values[:, spec.value_count :]], axis=1)
        return spec.on_real_board(logits, leaves.to_play), values
