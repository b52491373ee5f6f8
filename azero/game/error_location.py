"""Says where a user's code went wrong: on which line, and after which moves."""

import re
import traceback
from collections.abc import Iterable
from pathlib import Path

from azero.core.limits import MAX_ROLLS

_OWN_FOLDER = Path(__file__).parents[1]

ENDLESS_CHANCE = (
    f"leaves it to chance more than {MAX_ROLLS} times in a row (give a seat in the end)"
)
NO_MOVE = "gives no move in a game that is not over (add a move to pass, or end it in `result`)"


def outside_range(result: list[float], low: float, high: float) -> str:
    return f"gives a number outside {low:g} to {high:g} ({result}; `result_range` sets the range)"


def after(names: Iterable[str]) -> str:
    moves = " ".join(names)
    return f'after the moves "{moves}"' if moves else "at the start"


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(_OWN_FOLDER)
        and "importlib" not in frame.filename
    ]


def users_traceback(error: BaseException | None) -> str:
    """Leave out azero's own frames."""
    if error is None:
        return ""
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = users_frames(error)
    return "".join(summary.format()).rstrip()


def users_line(error: BaseException) -> str | None:
    """Return the innermost line in the user's own folder, and not one in a library."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}"
    if not (frames := users_frames(error)):
        return None
    home = Path(frames[0].filename).parent
    frame = [frame for frame in frames if Path(frame.filename).parent == home][-1]
    return f"{frame.filename}, line {frame.lineno}" + (f": `{frame.line}`" if frame.line else "")


def removed_from_numpy(error: BaseException) -> str | None:
    """Say what to write in place of an alias such as `np.int`, which older games often use."""
    found = re.match(
        r"module 'numpy' has no attribute '(int|float|complex|object|str)'", str(error)
    )
    return found and f"NumPy no longer has `np.{found[1]}`, so write `{found[1]}` in its place"


def raised(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    line = users_line(error)
    text = removed_from_numpy(error) or text
    details = "; ".join(filter(None, [" ".join(text.split()), line]))
    return f"raised {type(error).__name__}" + (f" ({details})" if details else "")
