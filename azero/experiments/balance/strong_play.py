"""A model that plays well, and yet not the same game each time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from azero.agent.agent import Agent
from azero.core.limits import MAX_SIMS
from azero.core.seeds import derive_all, draw_all
from azero.game.base import Game
from azero.game.spec import Floats, Integers
from azero.mcts.evaluators import Evaluator
from azero.mcts.search import Search
from azero.mcts.settings import SearchSettings
from azero.mcts.tree import Records
from azero.parallel.workers import ShouldStop
from azero.players.base import ChooseMoves, MoveRequest, Player
from azero.players.search import model_player
from azero.players.whole_moves import with_wins_in_one

_TOLERANCE = 0.04  # of a move's value, below that of the best
_LEAST_VISITS = 0.1  # as a share of the best move's, for a value to be trusted

# Gives an action for each position, and each seat's value there.
Decide = Callable[[MoveRequest], tuple[Integers, Floats]]


@dataclass
class VariedPlayer(Player):
    """Draws among the moves that its search finds about as good as the best.

    Each game has its own searches and draws, so games are independent samples of one strength.
    With hidden information, it has no simulations, and draws from the policy.
    """

    game: Game
    trained: SearchSettings
    sims: int
    make_evaluator: Callable[[], Evaluator]
    name: str = "strong"

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        decide = self.deciding(should_stop)
        yield lambda request: decide(request)[0].tolist()

    def new_search(self, sims: int, should_stop: ShouldStop = lambda: False) -> Search:
        settings = self.trained.for_player(min(sims, MAX_SIMS))
        return Search(self.game, self.make_evaluator(), settings, should_stop)

    def deciding(self, should_stop: ShouldStop) -> Decide:
        search = self.new_search(self.sims, should_stop)

        def decide(request: MoveRequest) -> tuple[Integers, Floats]:
            found = search(request.positions, request.seeds)
            targets = np.split(found.policy, np.cumsum(found.move_counts)[:-1])
            draws = derive_all(request.seeds, 0)
            actions = np.empty(len(draws), np.int64)
            for row, edges in enumerate(found.each_root()):
                weights = edges["prior"]
                if self.sims:
                    weights = _weights(edges, targets[row], found.actions[row])
                actions[row] = edges["action"][draw_all(weights[None], draws[row : row + 1])[0]]
            if self.sims:
                actions = with_wins_in_one(request.positions, actions)
            return actions, found.values

        return decide


def _weights(edges: Records, target: Floats, action: int) -> Floats:
    is_best = edges["action"] == action
    (best,) = edges[is_best]
    if best["proven"]:  # the target leaves out a slower win, and a quicker loss
        equal = edges["proven"] & (edges["value"] == best["value"]) & (target > 0)
        return np.asarray(equal | is_best, np.float32)
    is_near = (edges["value"] >= best["value"] - _TOLERANCE) & ~edges["proven"]
    is_trusted = edges["visits"] >= _LEAST_VISITS * best["visits"]
    return np.asarray(np.maximum(np.sqrt(edges["visits"]) * (is_near & is_trusted), is_best), "f")


def varied_player(agent: Agent, sims: int) -> VariedPlayer:
    model = model_player(agent, sims)
    return VariedPlayer(agent.game, agent.search, model.settings.sims, model.make_evaluator)
