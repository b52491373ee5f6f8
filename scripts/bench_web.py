"""The web player against azero's own, for a model of Connect Four. It needs Node.

python scripts/bench_web.py runs/connect4 --sims 100 --games 1000
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from azero.agent.agent import Agent, load_agent
from azero.arena.match import play_match
from azero.arena.rating import Pairing, fit_ratings
from azero.export.web.folder import export_web
from azero.game.base import Game
from azero.game.openings import random_openings
from azero.parallel.workers import ShouldStop
from azero.players.base import ChooseMoves, MoveRequest, Player
from azero.players.search import model_player

RULES = Path(__file__).parents[1] / "examples" / "web" / "connect-four.mjs"
PROGRAM = """
import { createInterface } from "node:readline";
const [folder, port, options] = process.argv.slice(1);
const { rules } = await import(port), { loadPlayer } = await import(`${folder}/player.mjs`);
const player = await loadPlayer(rules, JSON.parse(options));
for await (const line of createInterface(process.stdin)) {
  const [method, moves] = JSON.parse(line), state = moves.reduce(rules.play, rules.start());
  const started = performance.now(), answer = await player[method](state);
  console.log(JSON.stringify([answer, performance.now() - started]));
}
"""


@dataclass
class WebPlayer(Player):
    game: Game
    folder: Path
    options: dict[str, Any]
    name: str = "web"

    @contextmanager
    def asking(self) -> Iterator[Any]:
        """Yield a function from a method and moves to its answer and its milliseconds."""
        given = self.folder.as_uri(), RULES.as_uri(), json.dumps(self.options)
        command, pipe = ["node", "--input-type=module", "-e", PROGRAM, *given], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as node:

            def ask(method: str, moves: tuple[int, ...]) -> Any:
                assert node.stdout
                print(json.dumps([method, moves]), file=node.stdin, flush=True)
                return json.loads(node.stdout.readline())

            yield ask

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        def choose(request: MoveRequest) -> list[int]:
            return [ask("move", moves)[0] for moves in request.positions.histories]

        with self.asking() as ask:
            yield choose


def compare_answers(agent: Agent, folder: Path) -> None:
    positions = random_openings(agent.game, np.arange(200) % 30, np.arange(200))
    found = model_player(agent, 0).new_search()(positions, np.arange(200))
    with WebPlayer(agent.game, folder, {"level": "hard"}).asking() as ask:
        times = [ask("move", moves)[1] for moves in positions.histories]
        answers = [ask("evaluate", moves)[0] for moves in positions.histories]
    priors = [move["prior"] for answer in answers for move in answer["moves"]]
    gaps = priors - found.edges["prior"], [answer["values"] for answer in answers] - found.values
    print(
        "Largest difference in a prior {:.1e}, in a value {:.1e}".format(
            *(abs(g).max() for g in gaps)
        )
    )
    print(f"A move at hard: median {np.median(times):.0f} ms, longest {max(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--sims", type=int, default=100)
    parser.add_argument("--games", type=int, default=1000)
    options = parser.parse_args()
    agent = load_agent(options.model)
    with tempfile.TemporaryDirectory() as name:
        print(export_web(agent, folder := Path(name)))
        compare_answers(agent, folder)
        web = WebPlayer(agent.game, folder, {"sims": options.sims})
        match = play_match(agent.game, [web, model_player(agent, options.sims)], options.games)
    lead = fit_ratings(2, [Pairing(0, 1, match.scores(0))]).lead([0], [1])
    print(f"Elo against azero at {options.sims} simulations, in {match.games} games: {lead}")


if __name__ == "__main__":
    main()
