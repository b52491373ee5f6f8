"""The commands `score` and `analyze`."""

from argparse import Namespace

from azero.agent.agent import load_agent
from azero.arena.scoring import accuracy, read_labelled
from azero.arena.tournament import saved_moves
from azero.cli.output import number, show, table
from azero.errors import InputError
from azero.game.positions import position_after
from azero.parallel.threads import core_count
from azero.players.analysis import analyze_position, review_game
from azero.players.search import SearchPlayer, model_player

_MOVES_SHOWN = 12


def score(options: Namespace) -> None:
    agent = load_agent(options.model, options.game)
    labelled = read_labelled(options.positions, agent.game)
    share = accuracy(model_player(agent, options.sims), labelled, options.workers or core_count())
    count = len(labelled.best)
    line = f"{share:.2%} of {count} positions answered right, at {options.sims} simulations"
    show(options, {"positions": count, "accuracy": share}, [line])


def analyze(options: Namespace) -> None:
    agent = load_agent(options.model, options.game)
    player = model_player(agent, options.sims)
    if options.saved:
        _review(options, player)
        return
    view = analyze_position(player, position_after(agent.game, options.moves))
    rows = [["move", "prior", "visits", "value", ""]]
    for move in view.moves[:_MOVES_SHOWN]:
        value = number(move.value) if move.visits or move.proven else "-"
        rows.append(
            [move.move, f"{move.prior:.3f}", str(move.visits), value, "proven" * move.proven]
        )
    lines = [f"Best move: {view.best}. Value for the mover: {number(view.value)}", *table(rows)]
    if agent.game.spec.players > 2:
        lines[0] += f". By seat: {' '.join(map(number, view.values))}"
    if len(view.moves) > _MOVES_SHOWN:
        lines.append(f"and {len(view.moves) - _MOVES_SHOWN} more moves; --json lists them all")
    lines.append(f"Best line: {' '.join(view.line)}")
    show(options, view.as_dict(), lines)


def _review(options: Namespace, player: SearchPlayer) -> None:
    if options.moves:
        raise InputError("Give either --moves or --saved.")
    final = position_after(player.game, saved_moves(options.saved, options.number))
    steps = review_game(player, final)
    rows = [
        [count, seat, move, best * (best != move), number(value)]
        for count, seat, move, best, value in steps
    ]
    header = ["", "seat", "move", "search prefers", "value for the mover"]
    show(options, {"steps": [step._asdict() for step in steps]}, table([header, *rows], 4))
