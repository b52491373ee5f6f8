"""The figures of a report, as SVG. Only this module needs matplotlib."""

import io
from collections.abc import Sequence
from colorsys import hls_to_rgb
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from azero.experiments.record import Record
from azero.training.evaluation.opening import Opening

_STYLE: Any = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.alpha": 0.25,
    "svg.fonttype": "none",
    "svg.hashsalt": "azero",
    "text.parse_math": False,  # a name with $ in it stays text
}
_CENTRED = {"ha": "center", "va": "center"}
_POINTS_SHOWN = 50


def colours(records: Sequence[Record]) -> list[str]:
    """Give each run its own colour. Past ten, neighbouring hues differ in lightness too."""
    if (count := len(records)) <= 10:
        return [to_hex(matplotlib.colormaps["tab10"](number)) for number in range(count)]
    return [to_hex(hls_to_rgb(n / count, (0.3, 0.45, 0.62)[n % 3], 0.75)) for n in range(count)]


@matplotlib.rc_context(_STYLE)
def rating(records: Sequence[Record], narrow: bool) -> str:
    axes = _axes(3.8, 3.2) if narrow else _axes(9, 3.8)
    opacity = min(0.15, 0.6 / len(records))
    for record, colour in zip(records, colours(records), strict=True):
        if curve := record.curve:
            minutes = [point["seconds"] / 60 for point in curve.points]
            elo, low, high = zip(*map(curve.rating, range(len(minutes))), strict=True)
            axes.plot(minutes, elo, "o-", color=colour, markersize=3)
            edge = 4 * (len(minutes) == 1)  # or a lone point would have no band
            axes.fill_between(minutes, low, high, color=colour, alpha=opacity, linewidth=edge)
    anchors = sorted({record.curve.anchor for record in records if record.curve})
    axes.axhline(0, color="grey", linewidth=1, linestyle="--")
    axes.set(xlabel="minutes", ylabel=f"Elo above {' or '.join(anchors)}", xlim=(0, None))
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def metric_chart(records: Sequence[Record], solid: str, dashed: str = "") -> str:
    axes = _axes(3.4, 2.3)
    for record, colour in zip(records, colours(records), strict=True):
        for metric, stroke in ((solid, "-"), (dashed, "--")):
            minutes, values = map(_thinned, record.series(metric))
            marker = "o" if len(minutes) == 1 else ""
            axes.plot(minutes, values, stroke, marker=marker, color=colour, linewidth=1.2)
    axes.set(xlabel="minutes", xlim=(0, None), ylim=(min(0, axes.dataLim.y0), None))
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def opening(policy: Opening) -> str:
    """Draw the policy of the first move, on the board if that can show it."""
    board = policy.board
    axes = _axes(3.4, 0.9 if board and len(board.rows) == 1 else 3.2)
    axes.grid(False)
    if board is None:
        names = list(reversed(policy.priors))
        axes.barh(
            range(len(names)), [100 * policy.priors[name] for name in names], tick_label=names
        )
        axes.set(xlabel="%")
        return _svg(axes)
    shares = 100 * np.array(board.priors)
    rows, columns = shares.shape
    axes.pcolormesh(shares, cmap="Blues", vmin=0, edgecolors="#c8ccd0", linewidth=0.5)
    for (row, column), share in np.ndenumerate(shares):
        if share >= 0.5:
            ink = "white" if share > 0.6 * shares.max() else "black"
            size = min(10, 100 / columns)
            axes.text(column + 0.5, row + 0.5, f"{share:.0f}", color=ink, size=size, **_CENTRED)
    axes.set_xticks(np.arange(columns) + 0.5, board.columns)
    axes.set_yticks(np.arange(rows) + 0.5, board.rows)
    axes.set(aspect="equal", ylim=(rows, 0), frame_on=False)
    axes.tick_params(length=0)
    return _svg(axes)


def _thinned(numbers: list[float]) -> list[float]:
    """Average neighbouring points, since one for each iteration of a long run is a smear."""
    if len(numbers) <= _POINTS_SHOWN:
        return numbers
    return [float(part.mean()) for part in np.array_split(numbers, _POINTS_SHOWN)]


def _axes(width: float, height: float) -> Any:
    return Figure((width, height), layout="constrained").subplots()


def _svg(axes: Any) -> str:
    text = io.StringIO()
    axes.figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
