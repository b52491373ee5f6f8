"""A scene as lines of text."""

from azero.authoring.display.scene import Piece, Renderer, Scene
from azero.game.layout import Columns

_COLOURS = 31, 36, 33, 32, 35, 34  # ANSI's, by seat


def draw(renderer: Renderer, scene: Scene, in_colour: bool) -> str:
    lines = [scene.text.rstrip("\n")] if scene.text else _grid(renderer, scene, in_colour)
    if scene.scores:
        lines.append("   ".join(map(" ".join, zip(renderer.marks, scene.scores, strict=False))))
    return "\n".join(lines)


def _grid(renderer: Renderer, scene: Scene, in_colour: bool) -> list[str]:
    if not (layout := renderer.layout) or not scene.pieces:
        return []
    look = renderer.game.rules.look
    has_names = renderer.has_coordinates
    blank = " " if look == "edges" else "."
    texts = [_text(renderer, piece) if piece else blank for piece in scene.pieces]
    for cell, piece in enumerate(scene.pieces if look == "walls" else ()):
        row, column = divmod(cell, layout.columns)
        if row % 2 or column % 2:
            texts[cell] = ("|", "-", "+")[row % 2 * (1 + column % 2)] if piece else " "
    width = max(map(len, [*texts, *layout.column_names * has_names]))
    cells = [text.rjust(width) for text in texts]
    for cell, piece in enumerate(scene.pieces):
        if in_colour and piece:
            colour = 39 if piece.seat is None else _COLOURS[piece.seat]
            style = ";7" if cell in scene.winning else ";4" * (cell in scene.last)
            cells[cell] = f"\033[1;{colour}{style}m{cells[cell]}\033[0m"
    lines = ["   " + " ".join(name.rjust(width) for name in layout.column_names)] * has_names
    for row in range(layout.rows):
        name = layout.row_names[row] if has_names and not isinstance(layout, Columns) else ""
        indent = " " * row * (look == "hexagons")
        own = cells[row * layout.columns :][: layout.columns]
        lines.append(f"{indent}{name:>2} {' '.join(own)}".rstrip())
    return lines


def _text(renderer: Renderer, piece: Piece) -> str:
    return piece.label if piece.seat is None else renderer.marks[piece.seat] + piece.label
