"""Players by name: `random`, `mcts@1000`, `MODEL@200`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from azero.agent.agent import Agent, load_agent, network_evaluator
from azero.errors import InputError
from azero.game.base import Game, Integers
from azero.game.positions import Positions
from azero.limits import DEFAULT_SIMS, MAX_SIMS
from azero.search.evaluators import Evaluator, rollouts
from azero.search.search import Search
from azero.search.settings import SearchSettings
from azero.seeds import Seeds, pick_all
from azero.workers import ShouldStop

_CACHE_MEGABYTES = 32
_ROLLOUT_EXPLORATION = 4.0  # priors are flat and values noisy, so more than a network needs

Choose = Callable[[Positions, Seeds], Integers]


@dataclass(frozen=True)
class RandomPlayer:
    game: Game
    name: str = "random"

    def start(self, should_stop: ShouldStop) -> Choose:
        return lambda positions, seeds: pick_all(positions.status.legal, seeds)


@dataclass(frozen=True)
class SearchPlayer:
    name: str
    game: Game
    settings: SearchSettings
    make_evaluator: Callable[[], Evaluator]

    def new_search(self, should_stop: ShouldStop = lambda: False) -> Search:
        return Search(self.game, self.make_evaluator(), self.settings, should_stop=should_stop)

    def start(self, should_stop: ShouldStop) -> Choose:
        search = self.new_search(should_stop)
        return lambda positions, seeds: search(positions, seeds).actions


Player = RandomPlayer | SearchPlayer  # `start` gives one thread a way to choose moves


def agent_player(agent: Agent, sims: int, name: str = "model") -> SearchPlayer:
    evaluator = partial(network_evaluator, agent.game, agent.freeze(), _CACHE_MEGABYTES)
    return SearchPlayer(name, agent.game, replace(agent.search, sims=sims), evaluator)


def rollout_player(game: Game, sims: int) -> SearchPlayer:
    settings = SearchSettings(kind="puct", sims=sims, exploration=_ROLLOUT_EXPLORATION)
    return SearchPlayer(f"mcts@{sims}", game, settings, partial(rollouts, game))


def load_player(text: str, game: Game | None) -> Player:
    source, count = text, str(DEFAULT_SIMS)
    if "@" in text and not Path(text).exists():
        source, count = text.rsplit("@", 1)
    if game is None and source.lower() in ("random", "mcts"):
        raise InputError(f"The player '{text}' needs a game.")
    if game and text.lower() == "random":
        return RandomPlayer(game)
    lowest = 1 if source.lower() == "mcts" else 0
    if not (count.isdecimal() and len(count) < 10 and lowest <= int(count) <= MAX_SIMS):
        raise InputError(
            f"The simulations in '{text}' must be a whole number from {lowest} to {MAX_SIMS}."
        )
    if game and source.lower() == "mcts":
        return rollout_player(game, int(count))
    if not source or not Path(source).exists():
        raise InputError(
            f"Unknown player '{text}'. Use random, mcts@N, or a run folder or model file "
            "with @N for its simulations."
        )
    return agent_player(load_agent(Path(source), game), int(count), text)
