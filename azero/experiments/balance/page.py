"""One HTML page on the balance of a game, with a column for each model."""

from collections.abc import Callable, Iterator, Sequence
from html import escape

import numpy as np

from azero.authoring.display import svg
from azero.authoring.display.move_list import walk
from azero.authoring.display.scene import Renderer
from azero.core.files import without_folders
from azero.experiments.balance import findings
from azero.experiments.balance.study import Balance, Tally
from azero.experiments.markup import figure, page, prose, table
from azero.game.base import Game

_DRAW_COLOUR, _MOST_BARS = "#7d8b99", 40

Section = Callable[[Game, Balance], Iterator[str]]


def render_page(studies: Sequence[tuple[Game, Balance]]) -> str:
    sections: dict[str, Section] = {
        "Is it fair?": _verdict,
        "Who wins, from strong to random play": _seats,
        "Skill against luck": _skill,
        "How long games last": _lengths,
        "First moves": _first_moves,
        "Moves that are never chosen": _never_chosen,
    }
    parts = [f"<p><b>{escape(findings.CAVEAT)}</b> A stronger player may find others.</p>"]
    for heading, section in sections.items():
        columns = (
            f"<h3>{escape(without_folders(balance.model))}</h3>" * (len(studies) > 1)
            + "".join(section(game, balance))
            for game, balance in studies
        )
        cells = "".join(f"<div>{column}</div>" for column in columns)
        parts.append(f'<h2>{heading}</h2><div class="models">{cells}</div>')
    games = " and ".join(dict.fromkeys(balance.game for _, balance in studies))
    return page(f"balance of {games}", f"The balance of {games}", parts)


def _verdict(game: Game, balance: Balance) -> Iterator[str]:
    yield f"<p><b>{prose(findings.verdict(game, balance))}</b></p>"
    if doubts := "".join(f"<li>{prose(text)}</li>" for text in findings.doubts(game, balance)):
        yield f'<ul class="problems">{doubts}</ul>'
    source = escape(f"The model is {without_folders(balance.model)}, for {balance.game}.")
    source = " ".join([source, *map(escape, balance.warnings)])
    yield f"<p><small>{source} {prose(findings.method(balance))}</small></p>"


def _seats(game: Game, balance: Balance) -> Iterator[str]:
    for kind, tally in findings.strongest_first(balance).items() if balance.has_rivals else ():
        yield figure(f"{kind} play", _shares(game, tally))
    yield _table(findings.seat_rows(game, balance))


def _shares(game: Game, tally: Tally) -> str:
    seats = findings.first_seats(game)
    parts = [(game.rules.marks[seat], svg.COLOURS[seat], tally.wins[seat]) for seat in seats]
    parts.insert(1 if len(parts) == 2 else len(parts), ("draw", _DRAW_COLOUR, tally.draws))
    spans = (
        f'<span style="width:{share.value:.2%};background:{colour}">'
        f"{escape(f'{name} {share.value:.0%}') if share.value >= 0.14 else ''}</span>"
        for name, colour, share in parts
    )
    return f'<div class="shares">{"".join(spans)}</div>'


def _skill(game: Game, balance: Balance) -> Iterator[str]:
    if not balance.has_rivals:
        yield "<p>No seat plays against another. The results above show what skill gains.</p>"
        return
    yield _table(findings.skill_rows(balance))
    yield (
        "<p><small>A score near 50% means that skill makes little difference. The players also "
        "change seats and meet the same rolls of any chance. Where the stronger one wins from "
        "every seat, neither the seat nor the rolls decided.</small></p>"
    )


def _lengths(game: Game, balance: Balance) -> Iterator[str]:
    lengths = balance.strong.lengths
    fewest, most = min(lengths), max(lengths)
    width = (most - fewest) // _MOST_BARS + 1
    counts = np.bincount((np.array([*lengths]) - fewest) // width, [*lengths.values()])
    bars = "".join(f'<span style="height:{count / counts.max():.1%}"></span>' for count in counts)
    ends = f'<small class="ends"><span>{fewest} moves</span><span>{most} moves</span></small>'
    if most > fewest:
        yield figure("Strong games by their length", f'<div class="histogram">{bars}</div>{ends}')
    yield _table(findings.length_rows(balance))
    if balance.has_rivals:
        yield f"<p>{prose(findings.decided(balance))}</p>"


def _first_moves(game: Game, balance: Balance) -> Iterator[str]:
    renderer, first = Renderer(game), balance.first_moves
    *_, start = walk(game, first.after)
    paths = {option.name: option.path for option in renderer.options(start)}
    values = {path[0]: each.value for each in first.moves if len(path := paths[each.move]) == 1}
    is_map = len(values) == sum(map(bool, paths.values())) > 0  # each move has a cell of its own
    if is_map and (board := svg.draw(renderer, renderer.scene(start), values)):
        caption = "Search's value of each first move, for its mover. Darker is better."
        yield f'<div class="board">{figure(caption, board)}</div>'
    yield f"<p>{prose(findings.first_move_intro(game, balance))}</p>"
    for kind, moves in findings.shortlists(balance).items():
        yield f'<p><b>The {kind}</b></p><div class="boards">'
        for each in moves:
            scene = renderer.scene(start.play(each.move))
            board = svg.draw(renderer, scene) or f"<pre>{escape(scene.text)}</pre>"
            yield figure(f"<b>{escape(each.move)}</b> {findings.outcome(each)}", board)
        yield "</div>"


def _never_chosen(game: Game, balance: Balance) -> Iterator[str]:
    yield f"<p>{escape(findings.never_chosen(balance))}</p>"


def _table(rows: findings.Rows) -> str:
    """An interval goes under its figure, so that the columns stay narrow."""

    def cell(text: str) -> str:
        figure, is_interval, interval = escape(text).partition(" (")
        return f"{figure}<br><small>({interval}</small>" if is_interval else figure

    header, *body = rows
    return table(header, ([escape(name), *map(cell, figures)] for name, *figures in body))
