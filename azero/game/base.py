"""A game in the batched form that search uses."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from azero.core.seeds import Seeds, derive_all
from azero.errors import InputError
from azero.game.decoder import Decoder
from azero.game.names import Names
from azero.game.results import Results
from azero.game.rules import BaseRules
from azero.game.spec import Floats, GameSpec, Integers, Mask, States
from azero.parallel.pickling import SentOnce

Recipe = tuple[Callable[..., "Game"], tuple[Any, ...]]  # a function, and its arguments


class Status(NamedTuple):
    to_play: Integers  # [B]: a seat, CHANCE or OVER
    legal: Mask  # [B, A]; none unless a seat is to play
    returns: Floats  # [B, P]; zero until the game is over


class Wins(NamedTuple):
    """The moves that end the game with the best possible result for the mover."""

    moves: Mask  # [B, A]
    returns: Floats  # [B, P], after the last of them

    @classmethod
    def none(cls, status: Status) -> "Wins":
        return cls(
            moves=np.zeros(status.legal.shape, np.bool_),
            returns=np.zeros(status.returns.shape, np.float32),
        )


class Starts(NamedTuple):
    """Positions from which games begin. A history whose first action is `-1 - n` is of state n."""

    game: "Game"  # without them
    histories: list[tuple[int, ...]]
    states: list[Any]  # as the rules have them


class Game(ABC, SentOnce):
    """No method changes a position, and each raises RulesError for an impossible answer.

    A row of the states may also keep what the rules have said of it. The move limit is applied
    by `PositionBatch` and by search.
    """

    is_compiled: ClassVar[bool]  # if not, it holds the GIL, and only one thread may call it
    source: str  # the text from which `load_game` makes it
    recipe: Recipe  # how a worker process makes it
    usual: "Game | None" = None  # the game itself, if this one starts from another state
    starts: Starts | None = None  # of self-play and matches, in place of the first position

    def __init__(self, rules: BaseRules, spec: GameSpec, decoder: Decoder) -> None:
        self.rules = rules
        self.spec = spec
        self.decoder = decoder
        self.names = Names(rules, spec, decoder)
        self.results = Results(spec, partial(_random_results, self))
        self.seconds = Counter[str]()  # that each method of rules in Python has taken here

    @property
    @abstractmethod
    def plain(self) -> Any:
        """The same game as a `PlainGame`, whose rules Python calls for one state at a time."""

    @abstractmethod
    def initial(self, count: int) -> States: ...

    @abstractmethod
    def step(self, states: States, actions: Integers) -> States:
        """Return the next states. Where chance is to play, an action is a column of `chances`."""

    @abstractmethod
    def status(self, states: States) -> Status: ...

    @abstractmethod
    def observe(self, states: States, to_play: Integers) -> Floats:
        """Return what each mover sees, as [B, *observation_shape]."""

    @abstractmethod
    def chances(self, states: States) -> Floats:
        """Return each outcome's probability, as [B, the most outcomes] padded with zeros."""

    @abstractmethod
    def wins(self, states: States, status: Status) -> Wins: ...

    @abstractmethod
    def playouts(self, states: States, plies: Integers, seeds: Seeds) -> Floats:
        """Return the [B, P] results of one random game from each position, or NaN if cut off."""

    def encode(self, state: Any) -> States:
        """Return a state of the rules as a batch of one."""
        return self.decoder.encode(state)

    def moves_made(self, states: States, plies: Integers) -> Integers:
        """Return the whole moves so far. `plies` counts each part of a move."""
        return plies

    def __repr__(self) -> str:
        return f"<game {self.spec.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.usual:
            return starting_from, (self.usual, self.decoder.state(self.initial(1)))
        if self.starts:
            return beginning_at, tuple(self.starts)
        if self.spec.moves:
            return _with_same_moves, (self.recipe, self.spec.moves_checksum)
        return self.recipe


def starting_from(game: Game, state: Any) -> Game:
    """Return a form of the game whose first position is that state of the rules."""
    first = game.decoder.encode(state)
    return _twin(game, usual=game, initial=partial(first.repeat, axis=0))


def beginning_at(game: Game, histories: list[tuple[int, ...]], states: list[Any]) -> Game:
    """Return a form of the game that has those `starts`."""
    return _twin(game, starts=Starts(game=game, histories=histories, states=states))


def _twin(game: Game, **changes: Any) -> Game:
    twin = object.__new__(type(game))
    vars(twin).update(vars(game), **changes)
    return twin


def require_same_moves(game: Game, checksum: int, where: str) -> None:
    if checksum != game.spec.moves_checksum:
        raise InputError(
            f"The `moves` of {game.spec.name} differ from those {where}, or are in another order. "
            "A list that comes from a set changes its order with each start, so sort it."
        )


def _with_same_moves(recipe: Recipe, checksum: int) -> Game:
    make, arguments = recipe
    game = make(*arguments)
    require_same_moves(game, checksum, "in another process")
    return game


def _random_results(game: Game, numbers: range) -> Floats:
    plies = np.zeros(len(numbers), np.int64)
    return game.playouts(game.initial(len(numbers)), plies, derive_all(0, numbers))
