"""Trains the `tictactoe` preset, and checks its move in every live position against minimax."""

import argparse
import tempfile

import numpy as np

import azero
from azero.agent.agent import load_agent
from azero.arena.scoring import Labelled, accuracy
from azero.game.base import Game
from azero.game.spec import Mask
from azero.authoring.loading.registry import load_game
from azero.game.batch import PositionBatch
from azero.players.search import model_player


def every_position(game: Game) -> Labelled:
    live: list[PositionBatch] = []
    best: list[Mask] = []
    known: dict[bytes, float] = {}

    def minimax(position: PositionBatch) -> float:
        """The result for the first player."""
        if (key := position.states.tobytes()) in known:
            return known[key]
        if not position.live[0]:
            return float(position.status.returns[0, 0])
        sign, results = 1 - 2 * position.status.to_play[0], np.full(game.spec.actions, -np.inf)
        for move in np.flatnonzero(position.status.legal):
            results[move] = sign * minimax(position.after(np.array([move])))
        live.append(position)
        best.append(results == results.max())
        known[key] = float(sign * results.max())
        return known[key]

    minimax(PositionBatch.initial(game, 1))
    return Labelled.of_masks(PositionBatch.join(live), np.array(best))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as folder:
        agent = load_agent(azero.train("tictactoe", out=folder, seed=parser.parse_args().seed))
    labelled = every_position(load_game("tictactoe"))
    for sims in (0, 100):
        share, total = accuracy(model_player(agent, sims), labelled, 1), len(labelled.best)
        print(f"{sims} simulations: {round(share * total)} of {total} right ({share:.2%})")


if __name__ == "__main__":
    main()
