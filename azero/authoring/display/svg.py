"""A scene as a picture, for notebooks and pages. A cell is 100 wide, as in the browser."""

import math
from collections.abc import Iterator, Mapping
from html import escape
from typing import NamedTuple

from azero.authoring.display.scene import NO_CELL, Piece, Renderer, Scene
from azero.game.layout import Columns, Layout

COLOURS = "#d9482b", "#2f6fd0", "#c99a06", "#2e9453", "#8a53c9", "#8c5a3c"  # by seat
_STONES = "#22262c", "#f7f7f2", *COLOURS[2:]
_INK = "#22262c"
_PAPER = "#f6f4ee"
_CELL = "#dfdacb"
_LAST = "#f1d27a"
_GROOVE = 24
_MARGIN = 70
_PIXELS = 0.42
_RADIUS = 100 / math.sqrt(3)  # of a hexagon


class _Box(NamedTuple):
    x: float  # of its centre
    y: float
    width: float = 100
    height: float = 100


def draw(renderer: Renderer, scene: Scene, values: Mapping[int, float] = {}) -> str | None:
    """Return None for a game that has no board. `values` are written on their cells."""
    if not (layout := renderer.layout) or not scene.pieces:
        return None
    look = renderer.game.rules.look
    boxes = [_box(look, *divmod(cell, layout.columns)) for cell in range(layout.cells)]
    shown = [cell for cell, piece in enumerate(scene.pieces) if piece != NO_CELL]
    parts = list(_names(layout, boxes)) if renderer.has_coordinates else []
    for cell in shown:
        box = boxes[cell]
        piece = scene.pieces[cell]
        fill = _LAST if cell in scene.last or cell in scene.winning else _CELL
        if piece or look not in ("edges", "walls") or box.width == box.height == 100:
            parts += _outline(look, box, fill), _piece(renderer, box, piece) if piece else ""
    parts += _shaded(look, boxes, values)
    margin = _MARGIN if renderer.has_coordinates else 10
    left = min(boxes[cell].x - boxes[cell].width / 2 for cell in shown or [0]) - margin
    width = max(boxes[cell].x + boxes[cell].width / 2 for cell in shown or [0]) + 10 - left
    height = boxes[-1].y + boxes[-1].height / 2 + 10 + margin
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" '
        f'viewBox="{left:g} {-margin} {width:g} {height:g}" '
        f'width="{_PIXELS * width:.0f}" height="{_PIXELS * height:.0f}" font-family="sans-serif" '
        f'text-anchor="middle"><rect x="{left:g}" y="{-margin}" width="{width:g}" '
        f'height="{height:g}" rx="16" fill="{_PAPER}"/>{"".join(parts)}</svg>'
    )


def _box(look: str, row: int, column: int) -> _Box:
    if look == "hexagons":
        return _Box(100 * column + 50 * row + 50, _RADIUS * (1 + 1.5 * row), 100, 2 * _RADIUS)
    if look not in ("edges", "walls"):
        return _Box(100 * column + 50, 100 * row + 50)
    sides = (_GROOVE, 100) if look == "edges" else (100, _GROOVE)
    x, y = (sides[0] / 2 + count * sum(sides) / 2 for count in (column, row))
    return _Box(x, y, sides[column % 2], sides[row % 2])


def _outline(look: str, box: _Box, fill: str) -> str:
    x, y, width, height = box
    if look == "hexagons":
        angles = [corner * math.pi / 3 for corner in range(6)]
        reach = _RADIUS - 3
        corners = (f"{x + reach * math.sin(a):.1f},{y + reach * math.cos(a):.1f}" for a in angles)
        return f'<polygon points="{" ".join(corners)}" fill="{fill}"/>'
    return (
        f'<rect x="{x - width / 2 + 2:g}" y="{y - height / 2 + 2:g}" width="{width - 4:g}" '
        f'height="{height - 4:g}" rx="8" fill="{fill}"/>'
    )


def _piece(renderer: Renderer, box: _Box, piece: Piece) -> str:
    seat, label = piece
    look = renderer.game.rules.look
    colour = _INK if seat is None else (_STONES if look == "stones" else COLOURS)[seat]
    if look == "edges" or min(box.width, box.height) == _GROOVE:
        return _outline(look, box, colour)
    if seat is None or (look == "marks" and not label):
        return _text(box.x, box.y, label if seat is None else renderer.marks[seat], 64, colour)
    disc = f'<circle cx="{box.x:g}" cy="{box.y:g}" r="38" fill="{colour}" stroke="{_INK}"/>'
    return disc + _text(box.x, box.y, label, 48, _INK if colour == _STONES[1] else "#fff")


def _shaded(look: str, boxes: list[_Box], values: Mapping[int, float]) -> Iterator[str]:
    low = min(values.values(), default=0)
    high = max(values.values(), default=0)
    for cell, value in values.items():
        box = boxes[cell]
        height = (value - low) / ((high - low) or 1)
        yield _outline(look, box, f"hsl(150,40%,{92 - 42 * height:.0f}%)")
        yield _text(box.x, box.y, f"{value:z.2f}" if high - low <= 2 else f"{value:.3g}", 30, _INK)


def _names(layout: Layout, boxes: list[_Box]) -> Iterator[str]:
    for name, box in zip(layout.column_names, boxes, strict=False):
        yield _text(box.x, -_MARGIN / 2, name, 34, _INK)
    rows = [] if isinstance(layout, Columns) else layout.row_names
    for name, box in zip(rows, boxes[:: layout.columns], strict=False):
        yield _text(box.x - box.width / 2 - _MARGIN / 2, box.y, name, 34, _INK)


def _text(x: float, y: float, words: str, size: float, colour: str) -> str:
    size = min(size, 120 / max(1, len(words)))
    return (
        f'<text x="{x:g}" y="{y + 0.35 * size:g}" font-size="{size:g}" fill="{colour}">'
        f"{escape(words)}</text>"
    )
