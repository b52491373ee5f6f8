"""Checks that `mcts@N` is an honest baseline: Connect Four against OpenSpiel's MCTSBot.

Both get the same simulations. The bot has its usual settings: UCT constant 2, one rollout a leaf,
and its solver on. Each random opening is played from both seats. Needs `pip install open_spiel`.
"""

import argparse

import numpy as np
import pyspiel

from azero.core.seeds import derive_all
from azero.authoring.loading.registry import load_game
from azero.game.openings import random_openings
from azero.players.search import rollout_player


def play(number: int, sims: int, plies: int) -> float:
    """Our score in one game."""
    game, seat = load_game("connect4"), number % 2
    search = rollout_player(game, sims).new_search()
    position = random_openings(game, np.array([plies]), derive_all(0, number // 2))
    their_game = pyspiel.load_game("connect_four")
    evaluator = pyspiel.RandomRolloutEvaluator(1, number)
    bot = pyspiel.MCTSBot(their_game, evaluator, 2.0, sims, 1000, True, number, False)
    state = their_game.new_initial_state()
    for move in position.histories[0]:
        state.apply_action(move)
    while not state.is_terminal():
        ours = state.current_player() == seat
        seeds = derive_all(number, position.plies)
        move = search(position, seeds).actions[0] if ours else bot.step(state)
        state.apply_action(move)
        position = position.after(np.array([move]))
    return float(state.returns()[seat] + 1) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--sims", type=int, default=1000)
    parser.add_argument("--opening", type=int, default=2)
    options = parser.parse_args()
    scores = np.array([play(n, options.sims, options.opening) for n in range(options.games)])
    margin = 1.96 * scores.std() / np.sqrt(len(scores))
    print(f"mcts@{options.sims} scores {scores.mean():.3f} ± {margin:.3f} in {len(scores)} games")


if __name__ == "__main__":
    main()
