"""A player for one game at a time, as the Python API, the terminal and the server use it."""

import logging
import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, overload

import numpy as np

from azero.authoring.loading.registry import GameLike, load_game
from azero.authoring.position import Move, Position
from azero.core.limits import DEFAULT_SIMS
from azero.core.seeds import Seeds, derive_all
from azero.errors import InputError, brief
from azero.formats.identity import game_header, require_same_game
from azero.game.batch import History, PositionBatch, move_names, place
from azero.game.moves import require_decision
from azero.parallel.workers import ShouldStop
from azero.players import registry
from azero.players.analysis import Analysis, analyze_all, analyze_position
from azero.players.base import RESIGN, Concession, MoveRequest, Player
from azero.players.own_evaluator import Evaluate, evaluator_player
from azero.players.search import SearchPlayer
from azero.players.whole_moves import whole_moves

Place = Position | str | Iterable[Move]  # a position, or the moves that lead to it


class LoadedPlayer(ExitStack):
    """It belongs to one thread. `close`, or the end of a `with` block, releases what it holds."""

    def __init__(
        self, player: Player, seed: int = 0, should_stop: ShouldStop = lambda: False
    ) -> None:
        super().__init__()
        self.game = player.game
        self._player = player
        self._seed = seed
        self._moves_made = 0
        self._game_id = 0
        self._history = History()
        self._choose = self.enter_context(player.start(should_stop, True))

    def move(self, position: Place = ()) -> str:
        """Return the name of the move that it plays, or "resign"."""
        self._moves_made += 1
        return self.move_with_seed(self._batch(position), derive_all(self._seed, self._moves_made))

    def move_with_seed(self, position: PositionBatch, seeds: Seeds) -> str:
        require_decision(position)
        last = self._history
        (self._history,) = position.histories
        self._game_id += self._history[: len(last)] != last  # after an undo too
        request = MoveRequest(position, np.array([self._game_id]), seeds)
        (answer,) = whole_moves(self._choose, request)
        if not isinstance(answer, Concession):
            return move_names(position.game, answer, position.states)[0]
        if answer != RESIGN:
            raise answer.as_error(self._player.name, place(position.game, self._history))
        return "resign"

    def analyze(self, position: Place = ()) -> Analysis:
        if not isinstance(self._player, SearchPlayer):
            raise InputError(f"The player '{self._player.name}' has no search to show.")
        return analyze_position(self._player, self._batch(position))

    def _batch(self, position: Place) -> PositionBatch:
        if not isinstance(position, Position):
            position = Position(self.game, position)
        if position.game is not self.game:
            require_same_game("The position", game_header(position.game), self.game)
        return position._batch


def load_player(
    player: str | os.PathLike[str],
    game: GameLike | None = None,
    *,
    sims: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> LoadedPlayer:
    """Load a run folder, a model file, or any PLAYER of the command line.

    `random`, `mcts` and a lone model of a user's game need the game.
    """
    text = os.fspath(player) + ("" if sims is None else f"@{sims}")
    loaded = None if game is None else load_game(game)
    own = registry.load_player(text, loaded, device)
    for warning in own.warnings:
        logging.getLogger("azero").warning("Warning: %s", warning)
    return LoadedPlayer(own, seed)


@overload
def search(position: Position, evaluate: Evaluate, **options: Any) -> Analysis: ...
@overload
def search(position: Iterable[Position], evaluate: Evaluate, **options: Any) -> list[Analysis]: ...
def search(
    position: Position | Iterable[Position],
    evaluate: Evaluate,
    *,
    sims: int = DEFAULT_SIMS,
    seed: int = 0,
    explore: bool = False,
    **settings: Any,
) -> Analysis | list[Analysis]:
    """Search a position, or several of one game together, with an evaluator of your own.

    `evaluate` takes a batch of observations, and returns their logits and values. `explore` adds
    the noise of self-play. Further keywords are the settings of a config's `[search]`.
    """
    positions: list[Any] = [position] if isinstance(position, Position | str) else list(position)
    if not positions:
        return []
    for each in positions:
        if not isinstance(each, Position):
            raise InputError(f"A search takes an `azero.Position`, not {brief(each)}.")
        if each.game is not positions[0].game:
            require_same_game("A position", game_header(each.game), positions[0].game)
        require_decision(each._batch)
    name = getattr(evaluate, "__name__", type(evaluate).__name__)
    player = evaluator_player(name, positions[0].game, evaluate, sims, settings)
    batch = PositionBatch.join([each._batch for each in positions])
    analyses = analyze_all(player, batch, seed, explore)
    return analyses[0] if isinstance(position, Position) else analyses
