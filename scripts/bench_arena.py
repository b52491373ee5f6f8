"""The speed of a match between two models, against that of self-play with one of them.

    python scripts/bench_arena.py runs/first runs/second

Both search as the first run did, on every core, with the evaluation cache on. Each round measures
both in turn. Figures are medians over the rounds, and the ratio is taken within each round.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import numpy as np

from azero.agent.agent import Agent, load_agent
from azero.arena.match import play_match
from azero.game.spec import Integers
from azero.parallel.threads import core_count
from azero.parallel.workers import ShouldStop
from azero.players.base import ChooseMoves, MoveRequest
from azero.players.search import SearchPlayer, model_player
from azero.training.settings.reading import make_config
from azero.training.selfplay.games import SelfPlay


@dataclass
class CountingPlayer(SearchPlayer):
    simulations: list[int] = field(default_factory=list)

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        search = self.new_search(should_stop)

        def choose(request: MoveRequest) -> Integers:
            found = search(request.positions, request.seeds)
            self.simulations.append(int(found.simulations.sum()))
            return found.actions

        yield choose


def match_speed(agents: list[Agent], games: int, seed: int) -> float:
    started, sims = time.perf_counter(), agents[0].search.sims
    players = [CountingPlayer(**vars(model_player(agent, sims))) for agent in agents]
    play_match(agents[0].game, players, games, seed=seed, workers=core_count())
    return sum(sum(player.simulations) for player in players) / (time.perf_counter() - started)


def selfplay_speed(agent: Agent, games: int, seed: int) -> float:
    config, started = make_config(agent.config), time.perf_counter()
    selfplay = SelfPlay(agent.game, agent.freeze(), config.search, config.selfplay, seed)
    played = selfplay.play(np.arange(games), core_count())
    return played.simulations / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("models", nargs=2, type=Path, help="of a game that is not plain Python")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--games", type=int, default=1000)
    options = parser.parse_args()
    agents, rounds = [load_agent(path) for path in options.models], []
    match_speed(agents, 4, 0)  # loads the kernels
    for seed in range(options.rounds):
        match = match_speed(agents, options.games, seed)
        alone = selfplay_speed(agents[0], options.games, seed)
        rounds.append((match, alone, match / alone))
    match, alone, ratio = map(median, zip(*rounds, strict=True))
    print(f"{match:,.0f} simulations/s in the match: {ratio:.0%} of self-play's {alone:,.0f}")


if __name__ == "__main__":
    main()
