"""Players that use the tree search: a model, and the baseline that evaluates by rollouts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from azero.agent.agent import Agent
from azero.core.seeds import derive_all, draw_all
from azero.core.settings import convert
from azero.game.base import Game
from azero.game.hidden import is_hidden, require_open
from azero.game.openings import sample_start
from azero.game.scales import fit_result_scale
from azero.game.spec import Floats, Integers
from azero.mcts.evaluators import Evaluator, NetworkEvaluator, Predictor, rollouts
from azero.mcts.result import SearchResult
from azero.mcts.search import Search
from azero.mcts.settings import DEFAULTS, SearchSettings, defaults_by_chance
from azero.parallel.workers import ShouldStop
from azero.players.base import WOULD_CHEAT, ChooseMoves, MoveRequest, Player
from azero.players.whole_moves import with_wins_in_one

CACHE_MEGABYTES = 32
_ROLLOUT_EXPLORATION = 4.0  # priors are flat and values noisy, so more than a network needs
_LONG_SEARCH = 200  # simulations; a shorter search is quick anyway


@dataclass
class SearchPlayer(Player):
    name: str
    game: Game
    settings: SearchSettings
    make_evaluator: Callable[[], Evaluator]
    seconds: float | None = None  # for a move; `settings.sims` is then only the most
    short: SearchSettings | None = field(default=None, kw_only=True)  # if the time allows few
    extensions: bool = field(default=True, kw_only=True)

    def new_search(
        self,
        should_stop: ShouldStop = lambda: False,
        single_game: bool = False,
        explore: bool = False,
    ) -> Search:
        if self.seconds:
            self.warm_up()
        single_game &= self.settings.sims >= _LONG_SEARCH
        return Search(
            self.game,
            self.make_evaluator(),
            self.settings,
            should_stop,
            explore=explore,
            seconds=self.seconds,
            single_game=single_game,
            extensions=self.extensions,
            short=self.short,
        )

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        if not single_game:  # a match times the moves
            self.warm_up()
        search = self.new_search(should_stop, single_game)

        def choose(request: MoveRequest) -> list[int]:
            actions = self.pick(search(request.positions, request.seeds), request)
            if self.settings.sims and self.settings.solver:
                actions = with_wins_in_one(request.positions, actions)
            return list(actions.tolist())

        yield choose

    def pick(self, found: SearchResult, request: MoveRequest) -> Integers:
        return found.actions

    def in_units(self, values: Floats) -> NDArray[np.float64]:
        """Convert its search's values into the game's own units."""
        return self.game.spec.in_units(self.settings.scale.to_results(values))

    def warm_up(self) -> None:
        """Compile or load the kernels, so that no move has to wait for that."""
        sims = 2 if self.settings.sims else 0
        search = Search(self.game, self.make_evaluator(), replace(self.settings, sims=sims))
        search(sample_start(self.game), np.arange(1))


@dataclass
class PolicyPlayer(SearchPlayer):
    """Draws its move from the policy. With no simulation, it reads only the mover's view."""

    temperature: float = 1.0

    def pick(self, found: SearchResult, request: MoveRequest) -> Integers:
        rows = np.repeat(np.arange(len(found.actions)), found.move_counts)
        weights = np.zeros((len(found.actions), self.game.spec.actions), np.float32)
        weights[rows, found.edges["action"]] = np.exp(found.edges["logit"] / self.temperature)
        return draw_all(weights, derive_all(request.seeds, 0))


def model_player(
    agent: Agent,
    sims: int,
    name: str = "model",
    frozen: Predictor | None = None,
    cache_megabytes: float = CACHE_MEGABYTES,
) -> SearchPlayer:
    """Search looks ahead from the true state, so with hidden information `sims` has no effect."""
    kind = PolicyPlayer if is_hidden(agent.game) else SearchPlayer
    sims = 0 if kind is PolicyPlayer else sims
    # The cache transforms boards, and the raw policy must see them as an exported network does.
    megabytes = cache_megabytes if sims else 0
    predict = frozen or agent.freeze()
    symmetries = agent.config["training"]["symmetries"]
    evaluator = partial(NetworkEvaluator, agent.game, predict, megabytes, symmetries)
    short = replace(agent.search, sims=sims)
    return kind(name, agent.game, agent.search.for_player(sims), evaluator, short=short)


def rollout_player(game: Game, sims: int) -> SearchPlayer:
    require_open(game, f"mcts@{sims} {WOULD_CHEAT}")
    scale = fit_result_scale(game)
    own = {"kind": "puct", "exploration": _ROLLOUT_EXPLORATION}
    own |= {"sims": sims, "result_centre": scale.centre, "result_factor": scale.factor}
    settings = convert(DEFAULTS | defaults_by_chance(False) | own, SearchSettings)
    evaluator = partial(rollouts, game, scale)  # which plays through forced moves anyway
    return SearchPlayer(f"mcts@{sims}", game, settings, evaluator, extensions=False)
