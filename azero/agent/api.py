"""Playing from Python."""

import os
from collections.abc import Iterable

from azero.agent import lookup, players
from azero.agent.agent import check_same_game
from azero.agent.analysis import Analysis, analyze_position
from azero.errors import InputError
from azero.game.base import Game
from azero.game.position import Move, Position
from azero.game.positions import Positions, require_decision
from azero.game.registry import GameLike, load_game
from azero.seeds import derive_all

Place = Position | str | Iterable[Move]  # a position, or the moves that lead to it


class LoadedPlayer:
    """For one thread."""

    def __init__(self, player: players.Player, seed: int) -> None:
        self.game: Game = player.game
        self._player, self._seed, self._moves_made = player, seed, 0
        self._search = player.single_search() if isinstance(player, players.SearchPlayer) else None
        self._choose = (
            players.moves_of(self._search) if self._search else player.start(lambda: False)
        )

    def move(self, position: Place = ()) -> str:
        """The name of the move that it plays."""
        self._moves_made += 1
        seeds = derive_all(self._seed, self._moves_made)
        return self.game.move_name(int(self._choose(self._batch(position), seeds)[0]))

    def analyze(self, position: Place = ()) -> Analysis:
        if not self._search:
            raise InputError(f"The player '{self._player.name}' has no search to show.")
        return analyze_position(self._search, self._batch(position))

    def _batch(self, position: Place) -> Positions:
        if not isinstance(position, Position):
            position = Position(self.game, position)
        spec = position.game.spec
        check_same_game("The position", spec.name, spec.rules_version, self.game)
        require_decision(position._batch)
        return position._batch


def load_player(
    player: str | os.PathLike[str],
    game: GameLike | None = None,
    *,
    sims: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> LoadedPlayer:
    """A run folder, a model file, or any PLAYER of the command line.

    `random`, `mcts` and a lone model of a user's game need the game.
    """
    text = os.fspath(player) + ("" if sims is None else f"@{sims}")
    loaded = None if game is None else load_game(game)
    return LoadedPlayer(lookup.load_player(text, loaded, device), seed)
