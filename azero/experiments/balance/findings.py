"""A study in words and tables, for the terminal and the page alike."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from azero.arena.match import team_names
from azero.experiments.balance.estimates import in_digits
from azero.experiments.balance.first_moves import FirstMove, equal_share
from azero.experiments.balance.study import WEAK_LEVEL, Balance, Tally
from azero.game.base import Game

CAVEAT = "These are the results of this model's play, and not of perfect play."

_EVEN = 0.1  # how far a seat's score may be from an equal share
_MISJUDGED = 0.05  # of the range of results, beyond the interval
_MOST_LISTED = 30

Rows = list[list[str]]


def seat_name(game: Game, seat: int) -> str:
    seats = [
        other for other, team in enumerate(game.results.teams) if team == game.results.teams[seat]
    ]
    marks = "+".join(game.rules.marks[own] for own in seats)
    return f"{team_names(game)[game.results.teams[seat]]} ({marks})"


def first_seats(game: Game) -> list[int]:
    """Return one seat of each team, which stands for its partners."""
    return [game.results.teams.index(team) for team in range(max(game.results.teams) + 1)]


def _has_points(balance: Balance) -> bool:
    """Whether a mean result says more than the wins do."""
    wins, _, losses = balance.strong.by_seat[0]
    plain = (wins - losses) / balance.strong.games
    return not balance.has_rivals or abs(balance.strong.results[0].value - plain) > 1e-6


def verdict(game: Game, balance: Balance) -> str:
    strong = balance.strong
    fair = equal_share(game)
    if not balance.has_rivals:
        return f"Strong play gets a mean result of {strong.results[0].as_result()}."
    seat, top = max(enumerate(balance.scores), key=lambda entry: entry[1])
    score = f"scores {top.as_text()} in strong play, where an equal share is {fair:.0%}"
    if top.low > fair:
        return f"With this model, the game favours {seat_name(game, seat)}. It {score}."
    is_even = all(fair - _EVEN <= own.low and own.high <= fair + _EVEN for own in balance.scores)
    even = f"The seats are even, within {100 * _EVEN:.0f} points."
    if strong.draws.low > 0.5:
        drawn = f"Strong play mostly ends in a draw: {strong.draws.as_text()} of the games."
        return f"{drawn} {even}" if is_even else drawn
    if is_even:
        return f"{even} The best of them {score}."
    return f"There are too few games to tell if a seat is favoured. The best of them {score}."


def doubts(game: Game, balance: Balance) -> Iterator[str]:
    """Yield each reason not to trust the verdict."""
    strong = balance.strong
    if not _beats_random_play(balance):
        yield (
            "The model has not been shown to beat random play. Train it longer or play more "
            "games, unless luck decides this game."
        )
    first = balance.first_moves
    low, high = game.spec.result_range
    hoped = first.moves[0].value
    got = strong.results[first.seat]
    # Values come from careless self-play, so strong play may well go further the same way.
    middle = fmean(each.value for each in strong.results)
    is_contrary = (hoped - middle) * (got.value - middle) < 0
    gap = max(got.low - hoped, hoped - got.high)
    if balance.sims and not first.after and is_contrary and gap > _MISJUDGED * (high - low):
        yield (
            f"Search expects a result of {in_digits(hoped)} for {seat_name(game, first.seat)}, "
            f"and the games gave {got.as_result()}. So the model misjudges the opening, and a "
            "longer training may change the verdict."
        )
    if line := shared_line(balance):
        yield line
    if balance.sims and strong.distinct_games < strong.games / 4:
        yield (
            f"Only {strong.distinct_games} of the {strong.games} strong games differ, so the "
            "figures rest on those few."
        )
    if strong.cut_off:
        yield (
            f"`max_moves` cut off {strong.cut_off} of the {strong.games} strong games. Each "
            f"counts as {game.results.at_limit_in_words}, though the rules had not decided it."
        )


def _beats_random_play(balance: Balance) -> bool:
    if not balance.has_rivals:
        return balance.strong.results[0].low > balance.by_strength["random"].results[0].high
    return any(each[:2] == ("strong", "random") and each.score.low > 0.5 for each in balance.skill)


def method(balance: Balance) -> str:
    way = f"has {balance.sims} simulations a move" if balance.sims else "draws from the policy"
    return (
        f"Each strength played {balance.strong.games} games from the first position, and "
        f"{balance.strong.distinct_games} of the strong ones differ. Strong play "
        f"{way}, and weak play is the level `{WEAK_LEVEL}`. "
        "The ranges in brackets are 95% intervals."
    )


def shared_line(balance: Balance) -> str | None:
    if not (line := balance.shared_line):
        return None
    moves = " ".join(line[:_MOST_LISTED]) + (" ..." if len(line) > _MOST_LISTED else "")
    return (
        f'All {balance.strong.games} strong games began with "{moves}". The figures hold for that '
        "line, and a mistake in it would sway them all."
    )


def strongest_first(balance: Balance) -> dict[str, Tally]:
    return dict(reversed(balance.by_strength.items()))


def seat_rows(game: Game, balance: Balance) -> Rows:
    tallies = strongest_first(balance).values()
    seats = first_seats(game)
    rows = [["", *(f"{kind} play" for kind in strongest_first(balance))]]
    if balance.has_rivals:
        rows += [
            [f"{seat_name(game, s)} wins", *(t.wins[s].as_text() for t in tallies)] for s in seats
        ]
        rows += [["draws", *(tally.draws.as_text() for tally in tallies)]]
    for seat in seats if _has_points(balance) else ():
        results = (tally.results[seat].as_result() for tally in tallies)
        rows += [[f"result of {seat_name(game, seat)}", *results]]
    return rows


def length_rows(balance: Balance) -> Rows:
    tallies = strongest_first(balance).values()
    return [
        ["", *(f"{kind} play" for kind in strongest_first(balance))],
        ["moves in a game", *(tally.length.as_text(".1f") for tally in tallies)],
        ["fewest and most", *(f"{min(t.lengths)} and {max(t.lengths)}" for t in tallies)],
        ["games cut off", *(str(tally.cut_off) for tally in tallies)],
    ]


def decided(balance: Balance) -> str:
    if not (balance.decided_after and balance.decided_share):
        return "Too few strong games had a winner to say how early they are decided."
    return (
        f"In strong games with a winner, the model is sure of it after a mean of "
        f"{balance.decided_after.as_text('z.1f')} moves. That is "
        f"{balance.decided_share.as_text('z.0%')} of the way through."
    )


def skill_rows(balance: Balance) -> Rows:
    return [["", "scores", "wins from every seat"]] + [
        [f"{each.stronger} against {each.weaker}", each.score.as_text(), each.sweeps.as_text()]
        for each in balance.skill
    ]


def first_move_intro(game: Game, balance: Balance) -> str:
    first = balance.first_moves
    tested = [each for each in first.moves if each.games]
    rolls = f", if chance begins with {' '.join(first.after)}" if first.after else ""
    scores = [each.score for each in shortlists(balance).get("fairest", ()) if each.score]
    is_unfair = scores and not any(low <= equal_share(game) <= high for _, low, high in scores)
    picker = "Search" if balance.sims else "The model"
    return (
        f"The first move belongs to {seat_name(game, first.seat)}{rolls}. {picker} picked "
        f"{len(tested)} move{'s' * (len(tested) > 1)} to test, and {tested[0].games} strong games "
        "began with each. They are in the order of those games."
    ) + (" Not even the fairest give their mover an equal share." if is_unfair else "")


def shortlists(balance: Balance) -> dict[str, list[FirstMove]]:
    first = balance.first_moves
    moves = {each.move: each for each in balance.first_moves.moves}
    lists = {"best": first.best, "fairest": first.fairest}
    return {kind: [moves[name] for name in names] for kind, names in lists.items() if names}


def outcome(move: FirstMove) -> str:
    assert move.result
    return f"scores {move.score.as_text()}" if move.score else f"gets {move.result.as_result()}"


def never_chosen(balance: Balance) -> str:
    if not (moves := [each.move for each in balance.never_chosen]):
        return "No move was found that is often legal and that strong play never chose."
    more = f" and {len(moves) - _MOST_LISTED} more" if len(moves) > _MOST_LISTED else ""
    return (
        "These moves were legal in half of the strong games or more, and were never chosen: "
        f"{', '.join(moves[:_MOST_LISTED])}{more}."
    )


def as_json(game: Game, balance: Balance) -> dict[str, Any]:
    """The figures of strong play also stand at the top."""
    words = {"verdict": verdict(game, balance), "doubts": list(doubts(game, balance))}
    return {**_plain(balance), **_plain(balance.strong), **words}


def _plain(value: Any) -> Any:
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value
