"""Strength for the time spent, on Connect Four, where the bitbully solver knows every answer.

    scripts/bench strength --minutes 1 10 --seeds 0 1 2 --out runs/strength

Trains the `connect4` preset once for each budget and seed, unless --out has that run. Each
model is scored on labelled positions, and then moves first against a perfect defender. Figures are
medians over the seeds. Without --positions, the positions are made and labelled here.
"""

import argparse
from functools import cache
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import bitbully
import numpy as np

import azero
from azero.agent.agent import Agent, load_agent
from azero.arena.scoring import Labelled, accuracy, read_labelled
from azero.game.base import Game
from azero.game.batch import History, PositionBatch
from azero.parallel.threads import core_count
from azero.players.search import model_player
from azero.training.settings.reading import parse_assignment

PHASES = range(2, 14), range(14, 28), range(28, 41)  # by moves made
POSITIONS_A_PHASE = 1000
CARELESS_MOVES = 0.3
DEFENDED_GAMES = 100
DEFENDED_SIMS = 600


@cache
def solver() -> Any:
    return bitbully.BitBully()


@cache
def move_scores(history: History) -> dict[int, int]:
    """By column. The sign is the mover's result, and a sooner win or a later loss scores more."""
    return dict(solver().score_all_moves(bitbully.Board(list(history))))


def perfect_move(history: History, rng: Random) -> int:
    scores = move_scores(history)
    return rng.choice(sorted(move for move in scores if scores[move] == max(scores.values())))


def own_positions(game: Game) -> Labelled:
    """From games of mostly perfect moves. Some move throws the result away; none wins at once."""
    rng = Random(0)
    found = [dict[History, list[bool]]() for _ in PHASES]
    while min(map(len, found)) < POSITIONS_A_PHASE:
        board = bitbully.Board()
        history = History()
        while not (board.is_game_over() or board.can_win_next()):
            results = {move: np.sign(score) for move, score in move_scores(history).items()}
            for phase, kept in zip(PHASES, found, strict=True):
                is_wanted = len(history) in phase and len(kept) < POSITIONS_A_PHASE
                if is_wanted and len(set(results.values())) > 1:
                    best = max(results.values())
                    kept[history] = [results.get(move) == best for move in range(game.spec.actions)]
            careless = rng.random() < CARELESS_MOVES
            move = rng.choice(sorted(results)) if careless else perfect_move(history, rng)
            board.play(move)
            history += (move,)
    labels = {history: best for kept in found for history, best in kept.items()}
    return Labelled.of_masks(
        PositionBatch.replay(game, list(labels)), np.array(list(labels.values()))
    )


def against_perfect_defence(agent: Agent) -> dict[str, float]:
    search = model_player(agent, DEFENDED_SIMS).new_search()
    rng = Random(0)
    positions = PositionBatch.initial(agent.game, DEFENDED_GAMES)
    wins = 0
    ended = set[History]()
    while len(positions):
        if positions.plies[0] % 2:
            moves = np.array([perfect_move(history, rng) for history in positions.histories])
        else:  # search has no noise, so games that are still alike share one
            distinct = list(dict.fromkeys(positions.histories))
            found = search(PositionBatch.replay(agent.game, distinct), np.zeros(len(distinct), int))
            moves = found.actions[[distinct.index(history) for history in positions.histories]]
        positions = positions.after(moves)
        wins += int(np.sum(positions.status.returns[:, 0] > 0))
        ended.update(positions.histories[~positions.live])
        positions = positions[positions.live]
    return {
        "first column": next(iter(ended))[0] + 1,
        f"wins of {DEFENDED_GAMES} against perfect defence": wins,
        "distinct games": len(ended),
    }


def measure(agent: Agent, sets: dict[str, Labelled], all_sims: list[int]) -> dict[str, float]:
    figures = dict[str, float]()
    for sims in all_sims:
        player = model_player(agent, sims)
        errors = {name: 100 - 100 * accuracy(player, s, core_count()) for name, s in sets.items()}
        if len(errors) > 1:
            errors["mean"] = sum(errors.values()) / len(errors)
        figures |= {f"% wrong at {sims} simulations, {name}": e for name, e in errors.items()}
    return figures | against_perfect_defence(agent)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--minutes", nargs="+", type=float, default=[1, 10])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--sims", nargs="+", type=int, default=[0, 200, 600])
    parser.add_argument("--positions", nargs="+", type=Path, default=[], metavar="FILE")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")


def run(options: argparse.Namespace) -> None:
    game = azero.load_game("connect4")
    sets = {path.stem: read_labelled(path, game) for path in options.positions}
    sets = sets or {"own positions": own_positions(game)}
    overrides = dict(map(parse_assignment, options.set))
    for minutes in options.minutes:
        results = []
        for seed in options.seeds:
            folder = options.out / "-".join([f"{minutes:g}min", *options.set, f"seed{seed}"])
            if folder.exists():
                azero.resume(folder)
            else:
                azero.train("connect4", out=folder, minutes=minutes, seed=seed, overrides=overrides)
            results.append(measure(load_agent(folder), sets, options.sims))
        print(f"After {minutes:g} minutes:")
        for name in results[0]:
            each = [result[name] for result in results]
            listed = ", ".join(f"{figure:.3g}" for figure in each)
            print(f"  {name}: {median(each):.3g} ({listed})", flush=True)
