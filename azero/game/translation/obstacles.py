"""What keeps rules from being compiled, in words that their author can act on."""

from contextvars import ContextVar
from typing import Any

from numba.core import cgutils

AS_A_LOOP = "Write this step with plain loops over numbers and numpy arrays"

# The file and the line of the user's code that is being compiled.
current_line = ContextVar[tuple[str, int]]("current_line", default=("", 0))


class ObstacleError(Exception):
    """Rules must run in Python because of one line. Both texts are sentences without a stop."""

    def __init__(self, reason: str, advice: str = AS_A_LOOP, file: str = "", line: int = 0) -> None:
        super().__init__(reason, advice, file, line)
        self.reason = reason
        self.advice = advice
        self.file = file
        self.line = line

    def at(self, file: str, line: int) -> "ObstacleError":
        """Return it with a place, as far as it has none."""
        return ObstacleError(self.reason, self.advice, self.file or file, self.line or line)


class FieldError(ObstacleError):
    """A field is given a value that it cannot hold."""


class NarrowListError(ObstacleError):
    """A function adds to a list what the list's type lacks. The caller may widen that type."""

    needed: dict[int | str, Any]  # for each list, by the place and by the name of its parameter


def give_up_if(
    context: Any, builder: Any, condition: Any, reason: str, advice: str = AS_A_LOOP
) -> None:
    """Emit a check for what compiled code cannot do as Python would. Python then does the work."""
    with cgutils.if_unlikely(builder, condition):
        arguments = reason, advice, *current_line.get()
        context.call_conv.return_user_exc(builder, ObstacleError, arguments)
