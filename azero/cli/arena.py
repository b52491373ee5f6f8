"""The command `arena`."""

import math
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from textwrap import indent
from typing import Any

from azero.arena.match import Match, team_names
from azero.arena.rating import sequential_verdict
from azero.arena.records.log import GameLog
from azero.arena.tournament import Tournament, play_tournament
from azero.authoring.check.checker import require_known_teams
from azero.authoring.loading.registry import load_game
from azero.authoring.starts import with_starts
from azero.cli.output import counting_games, number, show, table
from azero.cli.stopping import advise
from azero.cli.workers import playing_on
from azero.core.limits import MAX_ENTRANTS
from azero.core.outputs import require_new
from azero.errors import InputError
from azero.game.batch import place
from azero.parallel.threads import usable_cores
from azero.players.registry import load_player

_FORFEITS_SHOWN = 3  # for each player, each with another reason


def arena(options: Namespace) -> None:
    names = options.players
    if not 2 <= len(names) <= MAX_ENTRANTS:
        raise InputError(f"An arena takes 2 to {MAX_ENTRANTS} players, not {len(names)}.")
    if options.save:
        require_new(options.save, "--save")
    game = load_game(options.game)
    require_known_teams(game)
    game = with_starts(game, options.starts)
    if options.save and game.starts and game.starts.states:
        raise InputError("--save writes games as moves, so it cannot hold a start from a state.")
    device = options.device or "cpu"
    log = GameLog(options.save, game, names) if options.save else None
    players = [load_player(text, game, device, options.timeout) for text in names]
    warnings = [f"{player.name}: {text}" for player in players for text in player.warnings]
    total = options.games * math.comb(len(names), 2)
    cores = usable_cores(options.workers)
    rules = {"margin": options.stop_early, "opening": options.opening, "seed": options.seed}
    with ExitStack() as stack:
        workers = stack.enter_context(playing_on(options, game, cores, device))
        advance = stack.enter_context(counting_games(total))
        if log:
            rules["on_game"] = stack.enter_context(log).add
            advise(f"Any games that had ended are in {options.save}.")
        tournament = play_tournament(
            game, players, options.games, workers=workers, on_finished=advance, **rules
        )
    matches = tournament.matches
    result = {
        "games": sum(match.games for match in matches.values()),
        "distinct_games": len({game for match in matches.values() for game in match.histories}),
        "cut_off": sum(sum(match.cut_off) for match in matches.values()),
        "adjudicated": sum(sum(map(bool, match.removed)) for match in matches.values()),
        "players": [_entry(tournament, index, name) for index, name in enumerate(names)],
        "pairings": [_pairing(*entry, options.stop_early) for entry in matches.items()],
        "seat_advantage": tournament.ratings.advantages.tolist(),
    }
    show(options, result, list(_lines(tournament, result)), warnings)


def _pairing(pair: tuple[int, int], match: Match, margin: float | None) -> dict[str, Any]:
    verdict = {"decided": sequential_verdict(match.opening_scores(0), margin)} if margin else {}
    counts = {"games": match.games, "cut_off": sum(match.cut_off)}
    return {"players": pair, **counts, "score": match.score(0), **verdict}


def _entry(tournament: Tournament, index: int, name: str) -> dict[str, Any]:
    rating = tournament.ratings.lead([index], [len(tournament.names) - 1])
    return {
        "name": name,
        "score": tournament.score(index),
        "result": tournament.result(index),
        "by_seat": tournament.by_seat(index),
        "conceded": Counter(each.kind for each, _ in tournament.concessions(index)),
        "forfeits": _forfeits(tournament, index),
        "seconds_a_move": tournament.seconds_a_move(index),
        **dict(zip(("elo", "elo_low", "elo_high"), rating, strict=True)),
    }


def _forfeits(tournament: Tournament, index: int) -> list[dict[str, str]]:
    """Return the first case of each of a few reasons."""
    cases = dict[str, dict[str, str]]()
    for (kind, reason, details), history in tournament.concessions(index):
        if kind == "forfeit" and reason not in cases and len(cases) < _FORFEITS_SHOWN:
            where = place(tournament.game, history)
            cases[reason] = {"reason": reason, "place": where, "details": details}
    return list(cases.values())


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def _lines(tournament: Tournament, result: dict[str, Any]) -> Iterator[str]:
    entries = result["players"]
    seats = team_names(tournament.game)
    by_seat = [f"{name} W/D/L" for name in seats]
    rows = [["player", "score", "result", *by_seat, "Elo (95% interval)", "time a move"]]
    for entry in entries:
        elo = "{elo:+z.0f} ({elo_low:+z.0f} to {elo_high:+z.0f})".format(**entry)
        counts = ["/".join(map(str, seat)) for seat in entry["by_seat"]]
        figures = f"{entry['score']:.3f}", number(entry["result"]), *counts
        pace = _duration(entry["seconds_a_move"])
        rows.append([entry["name"], *figures, "0" if entry is entries[-1] else elo, pace])
    yield from table(rows)
    if len(entries) > 2:
        yield ""
        yield from _cross_table(tournament, [entry["name"] for entry in entries])
    for entry in entries:
        for kind, count in entry["conceded"].items():
            yield f"{entry['name']} lost {count} of its games by {kind}."
        for forfeit in entry["forfeits"]:
            yield indent("It {reason}, {place}.\n{details}".format(**forfeit).rstrip(), "  ")
    for pairing in result["pairings"]:
        if "decided" in pairing:
            yield _verdict([entries[index]["name"] for index in pairing["players"]], pairing)
    summary = f"{result['games']} games, {result['distinct_games']} distinct."
    if len(seats) == 2:
        summary += f" Playing {seats[0]} is worth {result['seat_advantage'][0]:+z.0f} Elo."
    yield summary
    if result["cut_off"]:
        yield (
            f"{result['cut_off']} games were cut off by `max_moves`. The table counts each as "
            f"{tournament.game.results.at_limit_in_words}, though the rules had not decided it."
        )
    if result["adjudicated"]:
        yield (
            f"Dead stones were removed before the count in {result['adjudicated']} games. "
            "With --save, an SGF file lists them."
        )
    if result["distinct_games"] < result["games"] / 4:
        yield "Most games were repeats, so the intervals hold for these few alone. Raise --opening."


def _verdict(names: list[str], pairing: dict[str, Any]) -> str:
    first, second = reversed(names) if pairing["decided"] < 0 else names
    finding = f"{first} is stronger than" if pairing["decided"] else f"Undecided: {first} and"
    return f"{finding} {second}, after {pairing['games']} games."


def _cross_table(tournament: Tournament, names: list[str]) -> list[str]:
    rows = [["score against", *(f"({place + 1})" for place in range(len(names)))]]
    for index, name in enumerate(names):
        scores = {other: f"{m.score(own):.3f}" for other, (m, own) in tournament.of(index).items()}
        rows.append([f"({index + 1}) {name}", *(scores.get(i, "-") for i in range(len(names)))])
    return table(rows)
