"""The commands `score` and `analyze`."""

from argparse import Namespace

from azero.agent.agent import load_agent
from azero.agent.analysis import analyze_position, review_game
from azero.agent.players import SearchPlayer, agent_player
from azero.arena.scoring import accuracy, read_labelled
from azero.arena.tournament import saved_moves
from azero.cli.output import show, table
from azero.errors import InputError
from azero.game.positions import position_after
from azero.game.registry import load_game
from azero.threads import core_count

_MOVES_SHOWN = 12


def score(options: Namespace) -> None:
    agent = load_agent(options.model, options.game and load_game(options.game))
    labelled = read_labelled(options.positions, agent.game)
    share = accuracy(agent_player(agent, options.sims), labelled, options.workers or core_count())
    count = len(labelled.best)
    line = f"{share:.2%} of {count} positions answered right, at {options.sims} simulations"
    show(options, {"positions": count, "accuracy": share}, [line])


def analyze(options: Namespace) -> None:
    agent = load_agent(options.model, options.game and load_game(options.game))
    player = agent_player(agent, options.sims)
    if options.saved:
        _review(options, player)
        return
    view = analyze_position(player.single_search(), position_after(agent.game, options.moves))
    rows = [["move", "prior", "visits", "value", ""]]
    for move in view.moves[:_MOVES_SHOWN]:
        value = f"{move.value:+z.3f}" if move.visits or move.proven else "-"
        rows.append(
            [move.move, f"{move.prior:.3f}", str(move.visits), value, "proven" * move.proven]
        )
    lines = [f"Best move: {view.best}. Value for the mover: {view.value:+z.3f}", *table(rows)]
    if agent.game.spec.players > 2:
        lines[0] += f". By seat: {' '.join(f'{value:+.3f}' for value in view.values)}"
    if len(view.moves) > _MOVES_SHOWN:
        lines.append(f"and {len(view.moves) - _MOVES_SHOWN} more moves; --json lists them all")
    lines.append(f"Best line: {' '.join(view.line)}")
    show(options, view._asdict() | {"moves": [move._asdict() for move in view.moves]}, lines)


def _review(options: Namespace, player: SearchPlayer) -> None:
    if options.moves:
        raise InputError("Give either --moves or --saved.")
    steps = review_game(
        player, position_after(player.game, saved_moves(options.saved, options.number))
    )
    rows = [
        [
            step.number,
            step.seat,
            step.move,
            step.best * (step.best != step.move),
            f"{step.value:+z.3f}",
        ]
        for step in steps
    ]
    header = ["", "seat", "move", "search prefers", "value for the mover"]
    show(options, {"steps": [step._asdict() for step in steps]}, table([header, *rows], 4))
