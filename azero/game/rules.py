"""What the author of a game writes: rules for one position at a time, in Python or for numba."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from azero.game.layout import Layout, Paths
from azero.game.values import as_word, bare_words, has_no_fixed_order

Numbers = NDArray[np.int16]  # a position of a fast game
Options = NDArray[np.int64]
Pieces = list[Any]  # for each cell: None, a seat, a label, or (seat, label)


class BaseRules:
    """The facts that every game states."""

    actions: int  # moves are 0 to actions - 1; a layout implies it
    moves: Any  # in place of `actions`: a list of any hashable values
    max_moves: int  # a game that is still running then is cut off; chance does not count
    players: int = 2
    zero_sum: bool = False  # True lets the network of a game for two give one value
    result_range: tuple[float, float] = (-1, 1)  # the worst and the best result, such as points
    teams: Any = None  # each seat's team, as in [0, 1, 0, 1], if random games do not show it
    hidden: bool | None = None  # whether `observe` leaves out secrets; by default, azero finds out
    layout: Layout | None = None
    symmetries: Sequence[str] = ()  # reflections and rotations that leave the rules the same
    views: Sequence[str] = ()  # for each seat, the transform of the board that the network sees
    stone_planes: bool = False  # the observation's planes are: the mover's, the other's, empty
    name: str = ""  # the default is the name of the class
    rules_version: int = 1
    final_moves: Sequence[Any] = ()  # if stated, search tries only these for a win in one
    # For people, and for engines that take an exported network:
    look: str = "discs"  # of the board; or "stones", "marks", "hexagons", "edges", "walls"
    marks: Sequence[str] = "XOABCD"  # each seat's letter
    planes: Sequence[str] = ()  # what each plane or feature of the observation means
    # For outside engines, board programs and game records:
    engine_game: str = ""  # what they call this game, such as "Go" or a UCI variant
    engine_options: Mapping[str, object] = MappingProxyType({})  # such as {"komi": 7.5}

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        """Keeps the arguments, since they tell one form of a game from another."""
        rules = super().__new__(cls)
        object.__setattr__(rules, "_arguments", (positional, named))  # also in a frozen dataclass
        return rules

    def move_name(self, move: Any) -> str:
        if not self.layout:
            return as_word(move)
        is_listed = not isinstance(move, Integral) and not isinstance(self.layout, Paths)
        return self.layout.move_name(self.moves.index(move) if is_listed else move)

    def engine_move(self, move: Any) -> str:
        """Spell a move for an outside engine. For UCI, it may take the state as well."""
        return self.move_name(move)

    def set_up(self, pieces: Pieces, to_play: int) -> Any:
        """Return a state with these pieces and this seat to play, or None if there is no way."""
        return None

    def margin(self, state: Any) -> float | None:
        """Return the first seat's lead in points, if the game were counted now."""
        return None

    def remove_dead_stones(self, state: Any) -> Any:
        """Return a new state without them, which is how people and engines count a game."""
        return None

    def outcome_name(self, outcome: Any) -> str:
        """The outcome `(3, 5)` is called `3-5`."""
        return as_word(outcome) if has_no_fixed_order(outcome) else bare_words(outcome)

    def pieces(self, state: Any) -> Iterable[Any] | None:
        """List each cell of the layout, row by row: None, a seat, a label, or (seat, label).

        A game with no layout gives a list of rows.
        """
        return None

    def move_cells(self, state: Any, move: Any) -> Iterable[tuple[int, int]] | None:
        """List the (row, column) that a person clicks for a legal move, if the layout does not."""
        return None

    def scores(self, state: Any) -> Iterable[Any] | None:
        """List what each seat has gathered, to show beside the board."""
        return None

    def winning_cells(self, state: Any) -> Iterable[int] | None:
        """List the cells that have won a finished game, such as its four in a row."""
        return None

    def explain(self, state: Any, move: Any) -> str | None:
        """Say what a legal move does here, if its name does not."""
        return None

    def explain_illegal(self, state: Any, cell: int) -> str | None:
        """Say why no move begins on this cell of the layout."""
        return None

    def draw(self, state: Any) -> str | None:
        """Return the position as text."""
        return None

    def visible(self, state: Any, seat: int) -> Any:
        """With hidden information, return what a person in that seat sees.

        That is a text, or a state without the secrets, which `draw` and the like then get.
        """
        return None

    def visible_move(self, state: Any, move: Any, seat: int) -> str | bool | None:
        """Say what a seat sees of another's move or of a roll: True for all, a text, or None."""
        return None


class Rules(BaseRules):
    """A game in ordinary Python, which is compiled if its state has only numbers and arrays."""

    compiled: bool = True  # False keeps it in Python

    def start(self) -> Any:
        """Return the first state. Anything random about it is left to `chance`."""
        raise NotImplementedError

    def to_play(self, state: Any) -> int:
        """Return the seat that moves, counted from 0, or `azero.CHANCE`."""
        raise NotImplementedError

    def legal(self, state: Any) -> Iterable[Any]:
        """Return the legal moves, at least one. A player who must pass needs a move for that."""
        raise NotImplementedError

    def play(self, state: Any, move: Any) -> Any:
        """Make a move or an outcome of chance: change the state in place, or return a new one."""
        raise NotImplementedError

    def result(self, state: Any) -> Sequence[float] | None:
        """Return None while the game goes on, and then each seat's result in `result_range`."""
        raise NotImplementedError

    def observe(self, state: Any) -> ArrayLike:
        """Return the mover's view: [rows, columns, planes], [rows, columns] or [features].

        The default shows all of a state that is a dataclass of numbers and arrays.
        """
        raise NotImplementedError

    def chance(self, state: Any) -> Iterable[tuple[Any, float]]:
        """Return each outcome with its probability. Only a game with chance needs this."""
        raise NotImplementedError


class FastRules(BaseRules):
    """A game that numba compiles. A position is a flat array of 16-bit integers.

    The last argument of `judge`, `legal`, `observe` and `chance` arrives as zeros.
    """

    observation_shape: tuple[int, ...]
    options: Sequence[int] = ()  # the game's own numbers, such as its size
    outcomes: int = 0  # of chance, which are 0 to outcomes - 1

    def start(self) -> ArrayLike:
        raise NotImplementedError

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        """Make the move, or the outcome of chance, in place."""
        raise NotImplementedError

    @staticmethod
    def judge(position: Numbers, options: Options, result: NDArray[np.float32]) -> int:
        """Return the seat to play, `azero.CHANCE`, or `azero.OVER` with `result` filled in."""
        raise NotImplementedError

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: NDArray[np.bool_]) -> None:
        raise NotImplementedError

    @staticmethod
    def observe(position: Numbers, options: Options, view: NDArray[np.float32]) -> None:
        """`view` is flat: a board has its planes at `view[cell * planes + plane]`."""
        raise NotImplementedError

    @staticmethod
    def chance(position: Numbers, options: Options, probabilities: NDArray[np.float32]) -> None:
        raise NotImplementedError
