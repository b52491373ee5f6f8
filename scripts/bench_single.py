"""The search of a single game: its speed, what its batches cost in strength, and the levels.

    python scripts/bench_single.py runs/connect4

Speed is against one self-play worker, in alternating rounds. Each single search starts with no tree
and an empty cache, in a position from those games.
"""

import argparse
import time
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import ClassVar

import msgspec
import numpy as np

from azero.agent.agent import Agent, load_agent
from azero.agent.players import Choose, Player, agent_player
from azero.arena.tournament import play_tournament
from azero.game.base import Game, Integers
from azero.game.positions import Positions
from azero.play.levels import LEVELS
from azero.search.single import for_one_game
from azero.seeds import Seeds, derive_all, pick_all
from azero.threads import core_count
from azero.training.config import make_config
from azero.training.selfplay import SelfPlay
from azero.workers import ShouldStop

SIMS, ROUNDS, SEARCHES = 1000, 5, 30


def speeds(agent: Agent, seed: int) -> tuple[float, float]:
    """Simulations a second: of a single search, and of a worker."""
    config, started = make_config(agent.config), time.perf_counter()
    selfplay = SelfPlay(agent.game, agent.freeze(), config.search, config.selfplay, seed)
    played = selfplay.play(np.arange(config.selfplay.parallel), workers=1)
    worker = played.simulations / (time.perf_counter() - started)
    rng, player = np.random.default_rng(seed), agent_player(agent, SIMS)
    histories = [end.history[: rng.integers(len(end.history))] for end in played.endings[:SEARCHES]]
    positions = Positions.replay(agent.game, histories)
    rows, started = np.flatnonzero(positions.status.to_play >= 0), time.perf_counter()
    made = sum(player.single_search()(positions[row], row).simulations[0] for row in rows[:, None])
    return made / (time.perf_counter() - started), worker


@dataclass(frozen=True)
class AtLevel:
    """As `Opponent` plays, but in many games at once."""

    agent: Agent
    game: Game
    name: str
    holds_gil: ClassVar = False

    def start(self, should_stop: ShouldStop) -> Choose:
        level = LEVELS[self.name]
        player = agent_player(self.agent, level.sims)
        search = replace(player, settings=for_one_game(player.settings)).start(should_stop)

        def choose(positions: Positions, seeds: Seeds) -> Integers:
            slips = derive_all(seeds, 0) % 1000 < 1000 * level.slips
            random = pick_all(positions.status.legal, derive_all(seeds, 1))
            return np.where(slips, random, search(positions, seeds))

        return choose


def report(title: str, players: list[Player], games: int) -> None:
    tournament = play_tournament(players[0].game, players, games, workers=core_count())
    lead = "{:+.0f} Elo ({:+.0f} to {:+.0f})".format(*tournament.ratings.lead([0], [1]))
    print(f"{title}: {lead} in {games} games", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--games", type=int, default=600)
    options = parser.parse_args()
    agent = load_agent(options.model)
    rounds = [speeds(agent, seed) for seed in range(1 + ROUNDS)][1:]
    single, worker = map(median, zip(*rounds, strict=True))
    ratio = median(own / other for own, other in rounds)
    print(f"single {single:,.0f} sims/s, worker {worker:,.0f}, ratio {ratio:.2f}", flush=True)
    own = agent_player(agent, SIMS)
    batched = replace(own, settings=for_one_game(own.settings))
    serial = replace(own, settings=msgspec.structs.replace(batched.settings, leaves=1))
    report("in batches, against one leaf at a time", [batched, serial], options.games)
    report("in batches, against the model's own search", [batched, own], options.games // 2)
    for names in pairwise(name for name, level in LEVELS.items() if not level.seconds):
        levels = [AtLevel(agent, agent.game, name) for name in reversed(names)]
        report(" below ".join(names), levels, options.games // 6)  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
