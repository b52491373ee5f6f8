"""Games in progress: states, with the moves that led to them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds, derive_all, pick_all
from azero.errors import InputError, RulesError
from azero.game import error_location
from azero.game.base import CHANCE, OVER, UNFINISHED, Floats, Game, Integers, Mask, States, Status

History = tuple[int, ...]  # actions: moves or their parts, and outcomes of chance

_NAMES_LISTED = 60
_STARTS_TRIED = 64  # since chance can end a game before its first move


@dataclass(frozen=True)
class Positions:
    game: Game
    states: States
    plies: Integers  # the players' actions so far
    histories: NDArray[np.object_]

    @classmethod
    def initial(cls, game: Game, count: int) -> "Positions":
        return cls(game, game.initial(count), np.zeros(count, np.int64), _objects([()] * count))

    @classmethod
    def join(cls, parts: Sequence["Positions"]) -> "Positions":
        columns = zip(*((part.states, part.plies, part.histories) for part in parts), strict=True)
        return cls(parts[0].game, *map(np.concatenate, columns))

    @classmethod
    def replay(cls, game: Game, histories: Sequence[History]) -> "Positions":
        return cls.initial(game, len(histories)).then(histories)

    def then(self, histories: Sequence[History]) -> "Positions":
        """Return each position after some further actions."""
        positions = self
        lengths = np.fromiter(map(len, histories), int)
        for step in range(lengths.max(initial=0)):
            rows = np.flatnonzero(lengths > step)
            before = positions[rows]
            actions = np.array([histories[row][step] for row in rows.tolist()])
            positions = positions.replacing(rows, before.after(actions, before.rolling))
        return positions

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the moves, since a user's states may not pickle."""
        return Positions.replay, (self.game, list(self.histories))

    def __len__(self) -> int:
        return len(self.plies)

    def __getitem__(self, rows: Integers | Mask | slice) -> "Positions":
        part = Positions(self.game, self.states[rows], self.plies[rows], self.histories[rows])
        if known := vars(self).get("status"):  # spares asking the rules again
            vars(part)["status"] = Status(*(column[rows] for column in known))
        return part

    def each(self) -> Iterator["Positions"]:
        """Yield each position as a batch of one."""
        return (self[row : row + 1] for row in range(len(self)))

    def replacing(self, rows: Integers, others: "Positions") -> "Positions":
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(rows))
        return Positions.join([self, others])[order]

    @cached_property
    def status(self) -> Status:
        with self._locating():
            status = self.game.status(self.states)
        at_limit = (self.moves_made >= self.game.spec.max_moves) & (status.to_play >= 0)
        if at_limit.any():
            status.to_play[at_limit] = OVER
            status.legal[at_limit] = False
            status.returns[at_limit] = self.game.limit_result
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
        return self.game.midway(self.states)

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

    def after(self, actions: Integers, by_chance: Mask | bool = False) -> "Positions":
        with self._locating():
            states = self.game.step(self.states, actions)
        pairs = zip(self.histories, actions.tolist(), strict=True)
        histories = _objects((*history, action) for history, action in pairs)
        return Positions(self.game, states, self.plies + np.logical_not(by_chance), histories)

    def play(self, *actions: int) -> "Positions":
        """Return a batch of one after a move, or after an outcome if chance is to play."""
        position = self
        for action in actions:
            position = position.after(np.array([action]), position.rolling)
        return position

    def after_random(self, seeds: Seeds) -> "Positions":
        """Return the positions after one random action, or one roll of chance."""
        with self._locating():
            actions = self.game.random_actions(self.states, self.status, seeds)
        return self.after(actions, self.rolling)

    def finished_at_random(self, seeds: Seeds) -> "Positions":
        """Choose the rest of any move that is under way."""
        positions = self
        while len(rows := np.flatnonzero(positions.midway)):
            own_seeds = derive_all(seeds[rows], positions.plies[rows])
            positions = positions.replacing(rows, positions[rows].after_random(own_seeds))
        return positions

    def settled(self, seeds: Seeds) -> "Positions":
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


def _objects(items: Iterable[object]) -> NDArray[np.object_]:
    return np.fromiter(items, object)


def move_names(
    game: Game, history: History, start: States | None = None, method: str = "move_name"
) -> list[str]:
    """Return the names of the whole moves and outcomes, as that method of the rules gives them."""
    names, states = list[str](), game.initial(1) if start is None else start
    for made, action in enumerate(history):
        if made:  # the last move is not made, since it may be one that fails
            states = game.step(states, np.array([history[made - 1]]))
        if game.status(states).to_play[0] == CHANCE:
            names += game.outcome_names(states[0], [action])
        elif (move := game.completed_moves(states, np.array([action]))[0]) is not UNFINISHED:
            names.append(game.name_by(method, move))
    return names


def place(game: Game, history: History) -> str:
    return error_location.after(move_names(game, history))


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
                error.place, error.position = place(game, (*history_of(row), *last)), None
        raise


def legal_moves(position: Positions) -> dict[History, Any]:
    """Return the whole moves in a batch of one as the rules have them, by their actions."""
    game, moves = position.game, dict[History, Any]()
    states, legal, begun = position.states, position.status.legal, [History()]
    while legal.any():
        rows, actions = np.nonzero(legal)
        longer = [(*begun[row], action) for row, action in zip(rows, actions.tolist(), strict=True)]
        made = game.completed_moves(states[rows], actions)
        moves |= {
            own: move for own, move in zip(longer, made, strict=True) if move is not UNFINISHED
        }
        if not (unfinished := [place for place, move in enumerate(made) if move is UNFINISHED]):
            break
        states = game.step(states[rows[unfinished]], actions[unfinished])
        legal, begun = game.status(states).legal, [longer[place] for place in unfinished]
    return {actions: moves[actions] for actions in sorted(moves)}


def choices(position: Positions, method: str = "move_name") -> dict[str, History]:
    """Return the actions of each legal move or possible outcome of a batch of one, by name."""
    game = position.game
    if position.rolling[0]:
        outcomes = np.flatnonzero(position.chances()[0]).tolist()
        names = game.outcome_names(position.states[0], outcomes)
        return dict(zip(names, zip(outcomes, strict=True), strict=True))
    return {game.name_by(method, move): own for own, move in legal_moves(position).items()}


def legal_replays(game: Game, histories: Sequence[History]) -> Iterator[tuple[int, Positions]]:
    """Yield the index and the last position of each history that the rules allow."""
    rows = np.arange(len(histories))
    lengths = np.fromiter(map(len, histories), int)
    positions = Positions.initial(game, len(histories))
    for depth in range(lengths.max(initial=-1) + 1):
        has_ended = lengths[rows] == depth
        yield from zip(rows[has_ended].tolist(), positions[has_ended].each(), strict=True)
        rows, positions = rows[~has_ended], positions[~has_ended]
        actions = np.array([histories[row][depth] for row in rows.tolist()], np.int64)
        is_allowed = _allowed(positions, actions.tolist())
        rows, positions = rows[is_allowed], positions[is_allowed]
        if not len(rows):
            return
        positions = positions.after(actions[is_allowed], positions.rolling)


def _allowed(positions: Positions, actions: list[int]) -> Mask:
    allowed = list(positions.status.legal)
    if (rolling := np.flatnonzero(positions.rolling)).size:
        for row, chances in zip(rolling, positions[rolling].chances(), strict=True):
            allowed[row] = chances > 0
    pairs = zip(allowed, actions, strict=True)
    return np.array([0 <= action < len(own) and own[action] for own, action in pairs], np.bool_)


def listed(names: Iterable[str]) -> str:
    words = list(names)
    return " ".join(words[:_NAMES_LISTED]) + (" ..." if len(words) > _NAMES_LISTED else "")


def legal_move(position: Positions, name: str) -> History:
    """Return the actions of the move or the outcome of that name in a batch of one."""
    game, move = position.game, position.game.moves_by_name.get(name.lower())
    if move is not None and position.status.legal[0, move]:
        return (move,)
    possible = choices(position)
    for known, actions in possible.items():
        if known.lower() == name.lower():
            return actions
    rolls = len(position.histories[0]) - position.plies[0]
    where = f"'{name}' (move {position.moves_made[0] + rolls + 1})"
    if not position.live[0]:
        raise InputError(f"The game is over before {where}.")
    if position.rolling[0]:
        raise InputError(f"{where} is not an outcome of chance. Possible: {listed(possible)}.")
    is_unknown = move is None and not game.spec.has_parts
    fault = f"is not a move of {game.spec.name}" if is_unknown else "is not legal"
    raise InputError(f"{where} {fault}. Legal there: {listed(possible)}.")


def position_after(game: Game, moves: str) -> Positions:
    """Return a batch of one, from move names with spaces or commas between them."""
    position = Positions.initial(game, 1)
    for name in moves.replace(",", " ").split():
        position = position.play(*legal_move(position, name))
    return position


def require_decision(position: Positions) -> None:
    """Refuse a batch of one in which no player is to move."""
    if not position.live[0]:
        raise InputError("The game is over after those moves, so there is no move to find.")
    if position.rolling[0]:
        outcomes = listed(choices(position))
        raise InputError(f"Chance is to play there. Add its outcome to the moves: {outcomes}.")


def sample_start(game: Game) -> Positions:
    """Return a first position with a player to move, after seeded rolls of any chance."""
    starts = Positions.initial(game, _STARTS_TRIED).settled(np.arange(_STARTS_TRIED))
    return starts[starts.live][:1]


def random_openings(game: Game, plies: Integers, seeds: Seeds) -> Positions:
    """Return positions after that many random moves each, and after any chance that follows.

    An opening stops short of a move that would end its game. Only chance at the start can end it.
    """
    luck = derive_all(seeds, -1)
    positions = Positions.initial(game, len(seeds)).settled(luck)
    rows = np.flatnonzero(positions.live & (plies > 0))
    while len(rows):
        before = positions[rows]
        actions = pick_all(before.status.legal, derive_all(seeds[rows], before.plies))
        after = before.after(actions).finished_at_random(seeds[rows]).settled(luck[rows])
        positions = positions.replacing(rows[after.live], after[after.live])
        rows = rows[after.live & (after.moves_made < plies[rows])]
    return positions
