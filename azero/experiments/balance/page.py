"""One HTML page on the balance of a game, with a column for each model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from azero.authoring.display import svg
from azero.authoring.display.move_list import walk
from azero.authoring.display.scene import Renderer
from azero.experiments.balance import findings
from azero.experiments.balance.first_moves import FirstMoves
from azero.experiments.balance.study import Balance, Tally
from azero.experiments.markup import render
from azero.game.base import Game

_DRAW_COLOUR = "#7d8b99"
_MOST_BARS = 40


class _Share(NamedTuple):
    name: str
    colour: str
    share: float


class _Board(NamedTuple):
    svg: str | None
    text: str


def render_page(studies: Sequence[tuple[Game, Balance]]) -> str:
    return render(
        "balance.html",
        studies=studies,
        games=list(dict.fromkeys(balance.game for _, balance in studies)),
        findings=findings,
        shares=_shares,
        histogram=_histogram,
        FirstBoards=_FirstBoards,
    )


def _shares(game: Game, tally: Tally) -> list[_Share]:
    """Draws go between two sides, and after any other number of them."""
    wins = [
        _Share(name=game.rules.marks[seat], colour=svg.COLOURS[seat], share=tally.wins[seat].value)
        for seat in findings.first_seats(game)
    ]
    draws = _Share(name="draw", colour=_DRAW_COLOUR, share=tally.draws.value)
    return [wins[0], draws, wins[1]] if len(wins) == 2 else [*wins, draws]


def _histogram(games_by_length: Mapping[int, int]) -> list[float]:
    """Return the height of each bar, as a share of the highest."""
    extra_moves = np.array(list(games_by_length)) - min(games_by_length)
    width = extra_moves.max() // _MOST_BARS + 1
    counts = np.bincount(extra_moves // width, list(games_by_length.values()))
    return list(counts / counts.max())


class _FirstBoards:
    def __init__(self, game: Game, first: FirstMoves) -> None:
        self._renderer = Renderer(game)
        self._moves = first.moves
        *_, self._start = walk(game, first.after)

    def value_map(self) -> str | None:
        """Draw each move's value on its cell, if each has a cell of its own."""
        paths = {option.name: option.path for option in self._renderer.options(self._start)}
        values = {path[0]: each.value for each in self._moves if len(path := paths[each.move]) == 1}
        moves_on_board = sum(map(bool, paths.values()))
        if not values or len(values) != moves_on_board:
            return None
        return svg.draw(self._renderer, self._renderer.scene(self._start), values)

    def after(self, move: str) -> _Board:
        scene = self._renderer.scene(self._start.play(move))
        return _Board(svg=svg.draw(self._renderer, scene), text=scene.text)
