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
    rows, entries = [["player", "score", "first W/D/L", "second W/D/L", "Elo (95% interval)"]], []
    for index, rating in enumerate([rate(match.pair_scores(0)), Rating(0.0, 0.0, 0.0)]):
        name, share, seats = options.players[index], match.score(index), match.by_seat(index)
        elo = "0" if index else f"{rating.elo:+.0f} ({rating.low:+.0f} to {rating.high:+.0f})"
        rows.append([name, f"{share:.3f}", *("/".join(map(str, seat)) for seat in seats), elo])
        bounds = {"elo": rating.elo, "elo_low": rating.low, "elo_high": rating.high}
        entries.append({"name": name, "score": share, "by_seat": seats, **bounds})
    games, distinct = match.outcomes.size, match.distinct_games
    result = {"games": games, "distinct_games": distinct, "players": entries}
    show(options, result, [*table(rows), f"{games} games, {distinct} distinct"])


def score(options: Namespace) -> None:
    agent = load_agent(options.model)
    labelled = read_labelled(options.positions, agent.game)
    share = accuracy(agent_player(agent, options.sims), labelled, options.workers or core_count())
    count = len(labelled.best)
    line = f"{share:.2%} of {count} positions answered right, at {options.sims} simulations"
    show(options, {"positions": count, "accuracy": share}, [line])


def analyze(options: Namespace) -> None:
    agent = load_agent(options.model)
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
    if len(view.moves) > _MOVES_SHOWN:
        lines.append(f"and {len(view.moves) - _MOVES_SHOWN} more moves; --json lists them all")
    show(options, view._asdict() | {"moves": [move._asdict() for move in view.moves]}, lines)
