"""The commands `score` and `analyze`."""

import re
from argparse import Namespace

from azero.agent.agent import load_agent
from azero.arena.records import transcript
from azero.arena.records.reading import read_game
from azero.arena.scoring import accuracy, read_labelled
from azero.cli.output import note, number, show, table
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.hidden import is_hidden
from azero.game.moves import position_after
from azero.parallel.threads import usable_cores
from azero.players.analysis import analyze_position
from azero.players.review import review_game
from azero.players.search import SearchPlayer, model_player

_DRAWN = "Information is hidden, so the model does not search. It draws its move by these priors."
_MOVES_SHOWN = 12
_WORST_SHOWN = 5
_NOISE = 0.01  # of the range of results: a smaller loss is no mistake


def score(options: Namespace) -> None:
    agent = load_agent(options.model, options.game)
    labelled = read_labelled(options.positions, agent.game)
    share = accuracy(model_player(agent, options.sims), labelled, usable_cores(options.workers))
    count = len(labelled.best)
    line = f"{share:.2%} of {count} positions answered right, at {options.sims} simulations"
    show(options, {"positions": count, "accuracy": share}, [line], agent.warnings)


def analyze(options: Namespace) -> None:
    agent = load_agent(options.model, options.game)
    player = model_player(agent, options.sims)
    if options.saved:
        _review(options, player, agent.warnings)
        return
    view = analyze_position(player, _position(agent.game, options.moves))
    is_drawn = is_hidden(agent.game)
    rows = [["move", "prior", "visits", "value", ""]]
    for move in view.moves[:_MOVES_SHOWN]:
        value = number(move.value) if move.visits or move.proven else "-"
        rows.append(
            [move.move, f"{move.prior:.3f}", str(move.visits), value, "proven" * move.proven]
        )
    lines = [
        f"{'Likeliest' if is_drawn else 'Best'} move: {view.best}. "
        f"Value for the mover: {number(view.value)}",
        *table([row[:2] for row in rows] if is_drawn else rows),
    ]
    if agent.game.spec.players > 2:
        lines[0] += f". By seat: {' '.join(map(number, view.values))}"
    if len(view.moves) > _MOVES_SHOWN:
        lines.append(f"and {len(view.moves) - _MOVES_SHOWN} more moves; --json lists them all")
    lines.append(_DRAWN if is_drawn else f"Best line: {' '.join(view.line)}")
    show(options, view.as_dict(), lines, agent.warnings)


def _position(game: Game, moves: str) -> PositionBatch:
    if transcript.has_transcripts(game) and re.search(r"[0-9][a-zA-Z]", moves):
        cells = [cell for each in transcript.games_in(moves) for cell in each]
        if cells:
            return transcript.replay(game, cells)[1]
    return position_after(game, moves)


def _review(options: Namespace, player: SearchPlayer, warnings: list[str]) -> None:
    if options.moves:
        raise InputError("Give either --moves or --saved.")
    record = read_game(options.saved, player.game, options.number, note)
    if not (steps := review_game(player, record)):
        raise InputError(f"Game {options.number} of {options.saved} has no moves to review.")
    low, high = player.game.spec.result_range
    rows: list[list[object]] = [
        ["", "seat", "move", "search prefers", "value for the mover", "lost"]
    ]
    for count, seat, move, best, value, loss in steps:
        preferred, lost = (best, number(loss)[1:]) if best != move else ("", "")
        rows.append([count, seat, move, preferred, number(value), lost])
    mistakes = (step for step in steps if step.loss >= _NOISE * (high - low))
    worst = sorted(mistakes, key=lambda step: -step.loss)[:_WORST_SHOWN]
    lines = [*table(rows, 4), "", "The worst moves:" if worst else "The model sees no mistake."]
    lines += [
        f"  {step.number}. {step.move} by seat {step.seat} lost {number(step.loss)[1:]}. "
        f"Search prefers {step.best}."
        for step in worst
    ]
    result = {"steps": [step._asdict() for step in steps], "worst": [step.number for step in worst]}
    show(options, result, lines, warnings)
