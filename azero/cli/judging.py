"""The commands `arena`, `score` and `analyze`."""

from argparse import Namespace

from azero.agent.agent import load_agent
from azero.agent.analysis import analyze_position
from azero.agent.players import agent_player, load_player
from azero.arena.match import play_match
from azero.arena.rating import Rating, rate
from azero.arena.scoring import accuracy, read_labelled
from azero.cli.output import counting_games, show, table
from azero.game.positions import position_after
from azero.game.registry import load_game
from azero.threads import core_count

_MOVES_SHOWN = 12


def arena(options: Namespace) -> None:
    game = load_game(options.game)
    players = [load_player(text, game) for text in options.players]
    with counting_games(options.games) as advance:
        match = play_match(
            game,
            players,
            options.games,
            opening=options.opening,
            seed=options.seed,
            workers=options.workers or core_count(),
            on_finished=advance,
        )
    seats = [f"seat {seat} W/D/L" for seat in range(game.spec.players)]
    rows, entries = [["player", "score", "result", *seats, "Elo (95% interval)"]], []
    for index, rating in enumerate([rate(match.opening_scores(0)), Rating(0.0, 0.0, 0.0)]):
        name, share, by_seat = options.players[index], match.score(index), match.by_seat(index)
        result = float(match.results(index).mean())
        elo = "0" if index else f"{rating.elo:+.0f} ({rating.low:+.0f} to {rating.high:+.0f})"
        counts = ["/".join(map(str, seat)) for seat in by_seat]
        rows.append([name, f"{share:.3f}", f"{result:+.3f}", *counts, elo])
        bounds = {"elo": rating.elo, "elo_low": rating.low, "elo_high": rating.high}
        entries.append(
            {"name": name, "score": share, "result": result, "by_seat": by_seat, **bounds}
        )
    games, distinct = match.games, match.distinct_games
    summary = {"games": games, "distinct_games": distinct, "players": entries}
    show(options, summary, [*table(rows), f"{games} games, {distinct} distinct"])


def score(options: Namespace) -> None:
    agent = load_agent(options.model, options.game and load_game(options.game))
    labelled = read_labelled(options.positions, agent.game)
    share = accuracy(agent_player(agent, options.sims), labelled, options.workers or core_count())
    count = len(labelled.best)
    line = f"{share:.2%} of {count} positions answered right, at {options.sims} simulations"
    show(options, {"positions": count, "accuracy": share}, [line])


def analyze(options: Namespace) -> None:
    agent = load_agent(options.model, options.game and load_game(options.game))
    view = analyze_position(
        agent_player(agent, options.sims), position_after(agent.game, options.moves)
    )
    rows = [["move", "prior", "visits", "value", ""]]
    for move in view.moves[:_MOVES_SHOWN]:
        value = f"{move.value:+.3f}" if move.visits or move.proven else "-"
        rows.append(
            [move.move, f"{move.prior:.3f}", str(move.visits), value, "proven" * move.proven]
        )
    lines = [f"Best move: {view.best}. Value for the mover: {view.value:+.3f}", *table(rows)]
    if agent.game.spec.players > 2:
        lines[0] += f". By seat: {' '.join(f'{value:+.3f}' for value in view.values)}"
    if len(view.moves) > _MOVES_SHOWN:
        lines.append(f"and {len(view.moves) - _MOVES_SHOWN} more moves; --json lists them all")
    show(options, view._asdict() | {"moves": [move._asdict() for move in view.moves]}, lines)
