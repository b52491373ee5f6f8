"""A batch of games in progress: states, with the moves that led to them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds, derive_all
from azero.errors import RulesError
from azero.game import error_location
from azero.game.base import Game, Status
from azero.game.common import random_actions
from azero.game.decoder import UNFINISHED
from azero.game.spec import CHANCE, OVER, Floats, Integers, Mask, States

History = tuple[int, ...]  # actions: moves or their parts, and outcomes of chance


@dataclass(frozen=True)
class PositionBatch:
    game: Game
    states: States
    plies: Integers  # the players' actions so far
    histories: NDArray[np.object_]

    @classmethod
    def initial(cls, game: Game, count: int) -> "PositionBatch":
        return cls(game, game.initial(count), np.zeros(count, np.int64), _objects([()] * count))

    @classmethod
    def join(cls, parts: Sequence["PositionBatch"]) -> "PositionBatch":
        return cls(
            game=parts[0].game,
            states=np.concatenate([part.states for part in parts]),
            plies=np.concatenate([part.plies for part in parts]),
            histories=np.concatenate([part.histories for part in parts]),
        )

    @classmethod
    def replay(cls, game: Game, histories: Sequence[History]) -> "PositionBatch":
        return cls.first_of(game, histories).then([own[is_set_up(own) :] for own in histories])

    @classmethod
    def first_of(cls, game: Game, histories: Sequence[History]) -> "PositionBatch":
        """Return the position with which each history begins."""
        positions = cls.initial(game, len(histories))
        for row, history in enumerate(histories if game.starts else ()):
            if game.starts and is_set_up(history):
                positions.states[row : row + 1] = game.encode(game.starts.states[-1 - history[0]])
                positions.histories[row] = history[:1]
        return positions

    def then(self, histories: Sequence[History]) -> "PositionBatch":
        """Return each position after some further actions."""
        game = self.game
        states = self.states.copy()
        plies = self.plies.copy()
        lengths = np.fromiter(map(len, histories), int)
        actions = np.fromiter(chain.from_iterable(histories), np.int64)
        starts = np.cumsum(lengths) - lengths
        step = 0

        def history_of(row: int) -> History:
            return *self.histories[row], *histories[row][:step]

        with locating(game, lambda: states, history_of):
            for step in range(lengths.max(initial=0)):
                rows = np.flatnonzero(lengths > step)
                before = states[rows]
                plies[rows] += game.status(before).to_play != CHANCE
                states[rows] = game.step(before, actions[starts[rows] + step])
        return PositionBatch(game, states, plies, self.histories + _objects(map(tuple, histories)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the moves, since a user's states may not pickle."""
        return PositionBatch.replay, (self.game, list(self.histories))

    def __len__(self) -> int:
        return len(self.plies)

    def __getitem__(self, rows: Integers | Mask | slice) -> "PositionBatch":
        part = PositionBatch(self.game, self.states[rows], self.plies[rows], self.histories[rows])
        if known := vars(self).get("status"):  # spares asking the rules again
            vars(part)["status"] = Status(
                to_play=known.to_play[rows], legal=known.legal[rows], returns=known.returns[rows]
            )
        return part

    def each(self) -> Iterator["PositionBatch"]:
        """Yield each position as a batch of one."""
        return (self[row : row + 1] for row in range(len(self)))

    def replacing(self, rows: Integers, others: "PositionBatch") -> "PositionBatch":
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(rows))
        return PositionBatch.join([self, others])[order]

    @cached_property
    def status(self) -> Status:
        with self._locating():
            status = self.game.status(self.states)
        at_limit = (self.moves_made >= self.game.spec.max_moves) & (status.to_play >= 0)
        if at_limit.any():
            status.to_play[at_limit] = OVER
            status.legal[at_limit] = False
            status.returns[at_limit] = self.game.results.at_limit
        return status

    @property
    def live(self) -> Mask:
        return np.not_equal(self.status.to_play, OVER)

    @property
    def rolling(self) -> Mask:
        """Whether chance is to play in each position."""
        return np.equal(self.status.to_play, CHANCE)

    @property
    def midway(self) -> Mask:
        return self.game.decoder.midway(self.states)

    @property
    def moves_made(self) -> Integers:
        return self.game.moves_made(self.states, self.plies)

    def cut_off(self) -> Mask:
        """Return which games `max_moves` has ended, where the rules would have gone on."""
        at_limit = ~self.live & (self.moves_made >= self.game.spec.max_moves)
        at_limit[at_limit] = self.game.status(self.states[at_limit]).to_play >= 0
        return at_limit

    def observe(self) -> Floats:
        with self._locating():
            return self.game.observe(self.states, self.status.to_play)

    def chances(self) -> Floats:
        with self._locating():
            return self.game.chances(self.states)

    def after(self, actions: Integers, by_chance: Mask | bool = False) -> "PositionBatch":
        with self._locating():
            states = self.game.step(self.states, actions)
        histories = self.histories + _objects(zip(actions.tolist()))
        return PositionBatch(self.game, states, self.plies + np.logical_not(by_chance), histories)

    def play(self, *actions: int) -> "PositionBatch":
        """Return a batch of one after a move, or after an outcome if chance is to play."""
        position = self
        for action in actions:
            position = position.after(np.array([action]), position.rolling)
        return position

    def after_random(self, seeds: Seeds) -> "PositionBatch":
        """Return the positions after one random action, or one roll of chance."""
        with self._locating():
            actions = random_actions(self.game, self.states, self.status, seeds)
        return self.after(actions, self.rolling)

    def finished_at_random(self, seeds: Seeds) -> "PositionBatch":
        """Choose the rest of any move that is under way."""
        positions = self
        while len(rows := np.flatnonzero(positions.midway)):
            own_seeds = derive_all(seeds[rows], positions.plies[rows])
            positions = positions.replacing(rows, positions[rows].after_random(own_seeds))
        return positions

    def settled(self, seeds: Seeds) -> "PositionBatch":
        """Roll until no position is left to chance. Rolls follow from the seed and the ply."""
        positions = self
        for roll in range(MAX_ROLLS + 1):
            rows = np.flatnonzero(positions.rolling)
            if not len(rows):
                return positions
            own_seeds = derive_all(derive_all(seeds[rows], self.plies[rows]), roll)
            positions = positions.replacing(rows, positions[rows].after_random(own_seeds))
        raise RulesError(
            "to_play", error_location.ENDLESS_CHANCE, place(self.game, self.histories[rows[0]])
        )

    def _locating(self) -> AbstractContextManager[None]:
        return locating(self.game, lambda: self.states, self.histories.__getitem__)


def is_set_up(history: History) -> bool:
    """Whether it begins with the number of a state among the game's `starts`."""
    return bool(history) and history[0] < 0


def _objects(items: Iterable[object]) -> NDArray[np.object_]:
    return np.fromiter(items, object)


def move_names(
    game: Game, history: History, start: States | None = None, for_engines: bool = False
) -> list[str]:
    """Return the names of the whole moves and outcomes."""
    names = list[str]()
    states = PositionBatch.first_of(game, [history]).states if start is None else start
    history = history[is_set_up(history) :]
    for made, action in enumerate(history):
        if made:  # the last move is not made, since it may be one that fails
            states = game.step(states, np.array([history[made - 1]]))
        if game.status(states).to_play[0] == CHANCE:
            names += game.names.outcomes(states[0], [action])
        elif (
            move := game.decoder.completed_moves(states, np.array([action]))[0]
        ) is not UNFINISHED:
            names.append(game.names.whole_move(move, states, for_engines))
    return names


def place(game: Game, history: History) -> str:
    origin = f" (from set-up position {-history[0]} of the starts)" if is_set_up(history) else ""
    return error_location.after(move_names(game, history)) + origin


@contextmanager
def locating(
    game: Game, states: Callable[[], States], history_of: Callable[[int], History]
) -> Iterator[None]:
    """Put the moves into an error that knows only its position, if that is among the states."""
    try:
        yield
    except RulesError as error:
        if error.position is not None:
            for row in np.flatnonzero((states() == error.position).all(axis=1))[:1].tolist():
                last = () if error.move is None else (error.move,)
                error.place = place(game, (*history_of(row), *last))
                error.position = None
        raise


def legal_replays(game: Game, histories: Sequence[History]) -> Iterator[tuple[int, PositionBatch]]:
    """Yield the index and the last position of each history that the rules allow."""
    rows = np.arange(len(histories))
    positions = PositionBatch.first_of(game, histories)
    histories = [history[is_set_up(history) :] for history in histories]
    lengths = np.fromiter(map(len, histories), int)
    for depth in range(lengths.max(initial=-1) + 1):
        has_ended = lengths[rows] == depth
        yield from zip(rows[has_ended].tolist(), positions[has_ended].each(), strict=True)
        rows = rows[~has_ended]
        positions = positions[~has_ended]
        actions = np.array([histories[row][depth] for row in rows.tolist()], np.int64)
        is_allowed = _allowed(positions, actions.tolist())
        rows = rows[is_allowed]
        positions = positions[is_allowed]
        if not len(rows):
            return
        positions = positions.after(actions[is_allowed], positions.rolling)


def _allowed(positions: PositionBatch, actions: list[int]) -> Mask:
    allowed = list(positions.status.legal)
    if (rolling := np.flatnonzero(positions.rolling)).size:
        for row, chances in zip(rolling, positions[rolling].chances(), strict=True):
            allowed[row] = chances > 0
    pairs = zip(allowed, actions, strict=True)
    return np.array([0 <= action < len(own) and own[action] for own, action in pairs], np.bool_)
