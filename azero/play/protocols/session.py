"""The game that a board program has set up, and the model that plays in it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from azero.agent.agent import Agent
from azero.agent.outputs import without_further_outputs
from azero.agent.refit import refit
from azero.authoring import notation
from azero.authoring.loading.registry import with_options
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.hidden import require_open
from azero.game.values import by_value
from azero.mcts.search import Search
from azero.parallel.workers import ShouldStop
from azero.players.analysis import Analysis, analyze_position, describe
from azero.players.search import model_player

_USUAL_SIMS = 1000
_MOST_SIMS = 20_000
_FIRST_ANALYSIS = 32
_LOST = -0.98  # a value on a scale from -1 to 1
_LOST_MOVES = 3  # in a row


class Choice(NamedTuple):
    move: int
    is_clearly_lost: bool
    analysis: Analysis


class Session:
    """`sims` is the most for a move. Without it, a clock may allow more than is usual."""

    def __init__(self, agent: Agent, sims: int | None) -> None:
        require_open(agent.game, "An engine's protocol shows every move to both sides.")
        notation.require_engine_game(agent.game)
        notation.require_single_actions(agent.game, "The protocol")
        self._trained = agent
        self.positions = list[PositionBatch]()  # the start, and the position after each move
        self._usual, self._most = (_USUAL_SIMS, _MOST_SIMS) if sims is None else (sims, sims)
        self._use(agent)
        self.restart(PositionBatch.initial(self.game, 1))
        notation.adjudicated(self.position)  # which compiles, before any clock runs

    def _use(self, agent: Agent) -> None:
        self.game = agent.game
        self._player = partial(model_player, agent, frozen=agent.freeze())
        self._player(self._most).warm_up()

    def change_rules(self, **options: object) -> None:
        """Play with other options of the rules. The game goes on if its states are as before."""
        game = with_options(self.game, options)
        trained = self._trained
        header = trained.header()
        origin = f"This model is for {trained.game.spec.name}"
        network, is_whole, _ = refit(without_further_outputs(trained.network), header, game, origin)
        if not is_whole:
            raise InputError(f"{origin}, and its policy does not fit {game.spec.name}.")
        goes_on = _first_state(game) == _first_state(self.game)
        self._use(replace(trained, game=game, network=network))
        if goes_on:
            self.positions = [replace(position, game=game) for position in self.positions]
            self._forget()
        else:
            self.restart(PositionBatch.initial(game, 1))

    @property
    def position(self) -> PositionBatch:
        return self.positions[-1]

    @property
    def most_moves_left(self) -> int:
        """For the mover, and at least 1."""
        return max(0, self.game.spec.usual_moves - int(self.position.plies[0])) // 2 + 1

    def restart(self, position: PositionBatch) -> None:
        self.positions = [position]
        self._forget()

    def with_turn(self, seat: int) -> PositionBatch:
        position = notation.with_turn(self.position, seat)
        if position is not self.position and not position.histories[0]:
            self._searches.clear()  # a kept tree goes by the moves since the start
        return position

    def play(self, position: PositionBatch, move: int) -> None:
        """`position` comes from `with_turn`."""
        self.positions.append(position.play(move))

    def note_move(self, after: PositionBatch | None = None) -> None:
        """Count a move that the rules do not have, such as a resignation, for `undo`."""
        self.positions.append(self.position if after is None else after)
        self._forget()

    def undo(self) -> None:
        self.positions.pop()
        self._forget()

    def choose(self, position: PositionBatch, seconds: float | None) -> Choice:
        player = self._player(self._most if seconds else self._usual)
        seat = position.status.to_play[0]
        if (key := bool(seconds)) not in self._searches:
            self._searches[key] = player.new_search(single_game=True)
        search = self._searches[key]
        search.seconds = seconds
        found = search(position, position.plies)
        is_losing = player.settings.scale.to_results(found.values)[0, seat] <= _LOST
        self._lost_moves[seat] = (self._lost_moves[seat] + 1) * is_losing
        # A network is too sure early in a game, and after a handicap.
        is_late = 4 * position.plies[0] >= self.game.spec.usual_moves
        is_lost = self._lost_moves[seat] >= _LOST_MOVES and is_late and _is_behind(position)
        return Choice(
            int(found.actions[0]), bool(is_lost), describe(player, search, position, found)
        )

    def deepening(self, position: PositionBatch, should_stop: ShouldStop) -> Iterator[Analysis]:
        """Yield analyses with twice the simulations each time. The first cannot be stopped."""
        sims = max(1, min(_FIRST_ANALYSIS, self._most))
        yield analyze_position(self._player(sims), position)
        while sims < self._most:
            sims = min(2 * sims, self._most)
            yield analyze_position(self._player(sims), position, should_stop)

    def _forget(self) -> None:
        self._searches = dict[bool, Search]()  # by whether they are timed
        self._lost_moves = np.zeros(2, int)  # by seat


def _first_state(game: Game) -> object:
    return by_value(game.decoder.state(game.initial(1)))


def _is_behind(position: PositionBatch) -> bool:
    """Whether the mover is, or the game has no count."""
    lead = notation.margin(notation.adjudicated(position))
    return lead is None or (lead > 0 if position.status.to_play[0] else lead < 0)
