"""Leela Zero's extension of the Go Text Protocol, by which programs show an engine's thoughts."""

import time
from contextlib import suppress

from azero.errors import Stopped
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.play.protocols.console import Console
from azero.play.protocols.gtp_arguments import SYNTAX, CommandError, seat_of, whole
from azero.play.protocols.session import Session
from azero.players.analysis import Analysis

_IDLE = 0.01  # seconds between looks at the input
_WHOLE = 10_000  # the unit of a win rate and a prior


def analysis_arguments(words: tuple[str, ...]) -> tuple[int | None, float]:
    """Return the seat, if one is named, and the seconds between reports."""
    rest = [word for word in words if word.lower() != "interval"]
    seat = seat_of(rest.pop(0)) if rest and not rest[0].isdecimal() else None
    if len(rest) > 1:
        raise CommandError(SYNTAX)
    return seat, whole(rest[0]) / 100 if rest else 0


def report_until_input(
    session: Session, position: PositionBatch, console: Console, seconds: float
) -> None:
    """Report each deeper analysis, but no more often than every `seconds`."""
    unsent = ""
    due = 0.0

    def should_stop() -> bool:
        nonlocal unsent, due
        if unsent and time.perf_counter() >= due:
            console.write(unsent)
            unsent = ""
            due = time.perf_counter() + seconds
        return console.has_input()

    with suppress(Stopped):
        for analysis in session.deepening(position, should_stop) if position.live[0] else ():
            unsent = info_line(session.game, analysis)
            if should_stop():
                return
    while not should_stop():
        time.sleep(_IDLE)


def info_line(game: Game, analysis: Analysis) -> str:
    def spell(name: str) -> str:
        return game.names.for_engines(game.names.actions[name.lower()])

    low, high = game.spec.result_range
    entries = []
    for order, move in enumerate(analysis.moves):
        if move.visits or not order:
            rate = min(max((move.value - low) / (high - low), 0), 1)
            line = " ".join(map(spell, [move.move] if order else analysis.line))
            entries.append(
                f"info move {spell(move.move)} visits {move.visits} winrate {round(_WHOLE * rate)} "
                f"prior {round(_WHOLE * move.prior)} order {order} pv {line}"
            )
    return " ".join(entries) + "\n"
