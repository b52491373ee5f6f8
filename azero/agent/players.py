"""Players. `start` gives one worker a way to choose moves for a batch of positions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from msgspec.structs import replace

from azero.agent.agent import Agent, network_evaluator
from azero.errors import InputError, RulesError
from azero.game import blame
from azero.game.base import Game, Integers
from azero.game.options import make_with_options
from azero.game.position import Position
from azero.game.positions import Positions, place
from azero.game.sources import Reference
from azero.search.alphabeta import alphabeta
from azero.search.evaluators import Evaluator, Predictor, rollouts
from azero.search.search import Search
from azero.search.settings import SearchSettings
from azero.search.single import SingleSearch, for_one_game
from azero.seeds import Seeds, pick_all
from azero.workers import ShouldStop

_CACHE_MEGABYTES = 32
_ROLLOUT_EXPLORATION = 4.0  # priors are flat and values noisy, so more than a network needs

Choose = Callable[[Positions, Seeds], Integers]


@dataclass(frozen=True)
class RandomPlayer:
    game: Game
    name: str = "random"
    holds_gil: ClassVar = False

    def start(self, should_stop: ShouldStop) -> Choose:
        return lambda positions, seeds: pick_all(positions.status.legal, seeds)


@dataclass(frozen=True)
class SearchPlayer:
    name: str
    game: Game
    settings: SearchSettings
    make_evaluator: Callable[[], Evaluator]
    seconds: float | None = None  # a move; `settings.sims` is then only the most
    has_network: bool = True
    holds_gil: ClassVar = False

    def new_search(self, should_stop: ShouldStop = lambda: False) -> Search:
        evaluator = self.make_evaluator()
        return Search(
            self.game, evaluator, self.settings, seconds=self.seconds, should_stop=should_stop
        )

    def single_search(self) -> SingleSearch:
        settings = for_one_game(self.settings) if self.has_network else self.settings
        return SingleSearch(self.game, self.make_evaluator(), settings, self.seconds)

    def start(self, should_stop: ShouldStop) -> Choose:
        return moves_of(self.new_search(should_stop))


def moves_of(search: Search) -> Choose:
    return lambda positions, seeds: search(positions, seeds).actions


@dataclass(frozen=True)
class AlphaBetaPlayer:
    name: str
    game: Game
    depth: int
    holds_gil: ClassVar = True

    def start(self, should_stop: ShouldStop) -> Choose:
        return partial(alphabeta, depth=self.depth, should_stop=should_stop)


@dataclass(frozen=True)
class PythonPlayer:
    """A user's function of a `Position`, or a class with such a method `move`."""

    name: str
    game: Game
    reference: Reference
    holds_gil: ClassVar = True

    def start(self, should_stop: ShouldStop) -> Choose:
        if not self.reference.name:
            raise InputError(f"Name the player's function or class, as in {self.name}:Name.")
        found = self.reference.find(object)
        if isinstance(found, type):
            found = make_with_options(found, found.__name__, self.reference.options)
        elif self.reference.options:
            raise InputError(f"Only a class takes options, and {self.name} is not one.")
        if not callable(move := getattr(found, "move", found)):
            raise InputError(f"{self.name} is neither a function nor a class with a method `move`.")
        return lambda positions, seeds: np.array(
            [self._ask(move, positions[row : row + 1]) for row in range(len(positions))]
        )

    def _ask(self, move: Callable[[Position], Any], batch: Positions) -> int:
        position = Position._of(batch)
        try:
            answer = move(position)
        except Exception as error:
            where = place(self.game, batch.histories[0])
            raise RulesError(self.name, blame.raised(error), where) from error
        try:
            return int(position.play(answer)._batch.histories[0][-1])
        except InputError as error:
            where = place(self.game, batch.histories[0])
            raise RulesError(self.name, f"gives a wrong move ({error})", where) from None


Player = RandomPlayer | SearchPlayer | AlphaBetaPlayer | PythonPlayer


def agent_player(
    agent: Agent, sims: int, name: str = "model", frozen: Predictor | None = None
) -> SearchPlayer:
    # The cache turns boards, and the raw policy must see them as an exported network does.
    megabytes = _CACHE_MEGABYTES if sims else 0
    evaluator = partial(network_evaluator, agent.game, frozen or agent.freeze(), megabytes)
    return SearchPlayer(name, agent.game, replace(agent.search, sims=sims), evaluator)


def rollout_player(game: Game, sims: int) -> SearchPlayer:
    settings = SearchSettings(kind="puct", sims=sims, exploration=_ROLLOUT_EXPLORATION)
    return SearchPlayer(f"mcts@{sims}", game, settings, partial(rollouts, game), has_network=False)
