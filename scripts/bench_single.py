"""The strength of a model in a single game, against the same model in the arena.

    python scripts/bench_single.py runs/connect4 runs/othello6 --sims 1000

A single game fills batches from one tree, and keeps that tree for the next move.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from azero.agent.agent import load_agent
from azero.arena.tournament import play_tournament
from azero.game.base import Game
from azero.parallel.threads import core_count
from azero.parallel.workers import ShouldStop
from azero.players.base import ChooseMoves, MoveRequest, Player
from azero.players.search import SearchPlayer, model_player
from azero.search.search import Search


@dataclass
class SingleGames(Player):
    """Plays each game of a match as `load_player` would play it."""

    name: str
    game: Game
    player: SearchPlayer
    holds_gil: ClassVar = True
    games_at_once: ClassVar = 32

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        searches = dict[int, Search]()

        def choose(request: MoveRequest) -> Iterator[int]:
            for row, game_id in enumerate(request.game_ids.tolist()):
                if game_id not in searches:
                    searches[game_id] = self.player.new_search(should_stop, single_game=True)
                if len(searches) > 2 * self.games_at_once:
                    del searches[next(iter(searches))]
                rows = slice(row, row + 1)
                yield searches[game_id](request.positions[rows], request.seeds[rows]).actions[0]

        yield choose


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--sims", type=int, default=1000)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for path in options.models:
        player = model_player(load_agent(path), options.sims)
        both = [SingleGames("single", player.game, player), player]
        settings = {"seed": options.seed, "workers": core_count()}
        lead = play_tournament(player.game, both, options.games, **settings).ratings.lead([0], [1])
        print("{}: {:+.0f} Elo ({:+.0f} to {:+.0f})".format(path, *lead), flush=True)


if __name__ == "__main__":
    main()
