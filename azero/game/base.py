"""A game in the batched form that search uses.

Shapes here and in the packages above: B positions, A actions, P players.
"""

import math
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds, derive_all, draw_all, pick_all
from azero.errors import InputError, RulesError, brief
from azero.game import error_location
from azero.game.execution import Execution
from azero.game.layout import Layout, Paths, Transforms
from azero.game.outcomes import find_teams, limit_is_a_draw
from azero.game.rules import BaseRules
from azero.game.values import as_word
from azero.parallel.pickling import SentOnce

States = NDArray[Any]  # any array whose first axis is the batch
Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

OVER, CHANCE = -1, -2  # in place of a seat
BEST_RESULT, WORST_RESULT = 1.0, -1.0
UNFINISHED = object()  # in place of a move, of which more parts are to come

_STATES_AT_ONCE = 512
_TOLERANCE = 1e-4  # of a sum of probabilities


@dataclass(frozen=True)
class GameSpec:
    name: str  # with every option, so that it identifies the rules
    actions: int
    observation_shape: tuple[int, ...]  # (rows, columns, planes), or (features,)
    max_moves: int  # a game that is still running then is cut off
    players: int
    zero_sum: bool
    result_range: tuple[float, float]  # the game's own units; inside azero they are -1 to 1
    rules_version: int
    layout: Layout | None
    symmetries: Transforms  # row 0 changes nothing
    views: Transforms | None  # the transform of the board that each seat sees
    stone_planes: bool  # the observation's planes are: the mover's, the other's, empty
    final_moves: list[int]  # the only ones worth trying for a win in one; none means all
    moves: list[Any]  # the value of each action, if the rules list them

    @property
    def value_count(self) -> int:
        """How many values a network gives: the mover's, then each later seat's unless implied."""
        return 1 if self.players == 2 and self.zero_sum else self.players

    @property
    def has_parts(self) -> bool:
        """Whether a move may take several actions, all by one seat."""
        return isinstance(self.layout, Paths)

    @cached_property
    def moves_checksum(self) -> int:
        """Tells whether listed moves are still in the order that a network knows them in."""
        return zlib.crc32(" ".join(map(as_word, self.moves)).encode(errors="replace"))

    def in_units(self, results: ArrayLike) -> NDArray[np.float64]:
        """Convert results from -1 to 1 into the game's own units, without float32's noise."""
        (low, high), values = self.result_range, np.asarray(results, np.float64)
        if (low, high) == (WORST_RESULT, BEST_RESULT):
            return values
        decimals = 6 - math.ceil(math.log10(high - low))
        return np.round((low + high + values * (high - low)) / 2, decimals) + 0.0

    def from_mover(self, values: Floats, to_play: Integers) -> Floats:
        """Reorder [B, P] values by seat into [B, value_count], with the mover's first."""
        seats = (to_play[:, None] + np.arange(self.value_count)) % self.players
        return np.take_along_axis(values, seats, axis=1)

    def by_seat(self, values: Floats, to_play: Integers) -> Floats:
        """Undo `from_mover`."""
        if self.value_count < self.players:
            return values * _SIGNS.take(to_play, axis=0)
        if self.players == 2:
            return np.where(to_play[:, None], values[:, ::-1], values)
        places = (np.arange(self.players) - to_play[:, None]) % self.players
        return np.take_along_axis(values, places, axis=1)

    def viewed_moves(self, moves: NDArray[Any], to_play: Integers) -> NDArray[Any]:
        """Renumber moves on the real board as their movers see them."""
        return np.argsort(self.views.moves)[to_play, moves] if self.views else moves

    def on_real_board(self, scores: Floats, to_play: Integers) -> Floats:
        """Reorder [B, A] scores from each mover's view of the board to the real one."""
        if not self.views:
            return scores
        return np.take_along_axis(scores, np.argsort(self.views.moves)[to_play], axis=1)


_SIGNS = np.array([[1, -1], [-1, 1]], np.float32)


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
            np.zeros(status.legal.shape, np.bool_), np.zeros(status.returns.shape, np.float32)
        )


class Game(ABC, SentOnce):
    """No method changes a position, and each raises RulesError for an impossible answer.

    A row of the states may also keep what the rules have said of it. The move limit is applied
    by `Positions` and by search.
    """

    rules: BaseRules
    spec: GameSpec
    execution: Execution
    is_adapted = False  # from another project, whose observations are not the user's to shape
    may_hide_information = True  # unless that project vouches that it does not
    source: str  # the text from which `load_game` makes it
    recipe: tuple[Callable[..., "Game"], tuple[Any, ...]]  # how a worker process makes it

    usual: "Game | None" = None  # the game itself, if this one starts from another state

    def __reduce__(self) -> tuple[Any, ...]:
        if self.usual:
            return Game.starting_from, (self.usual, self.own_state(self.initial(1)))
        if self.spec.moves:
            return _with_same_moves, (self.recipe, self.spec.moves_checksum)
        return self.recipe

    def starting_from(self, state: Any) -> "Game":
        """Return a form of this game whose first position is that state of the rules."""
        game, first = object.__new__(type(self)), self.from_own_state(state)
        vars(game).update(vars(self), usual=self, initial=partial(first.repeat, axis=0))
        return game

    @property
    def origin(self) -> "Game | None":
        """Equal histories lead to equal states only where this is the same."""
        return self if self.usual else None

    @cached_property
    def seconds(self) -> Counter[str]:
        """The time that each method of rules in Python has taken in this process."""
        return Counter()

    @property
    def usual_moves(self) -> int:
        """The length of the longest game, without any margin that `max_moves` may have."""
        return self.spec.max_moves

    def for_observations(self, shape: tuple[int, ...]) -> "Game":
        """Return this game as an earlier azero read it, if its observations had that shape."""
        return self

    def upgrade_boards(self, boards: NDArray[Any]) -> NDArray[Any]:
        """Convert observations that an earlier azero read in another way, and return others."""
        return boards

    @abstractmethod
    def from_own_state(self, state: Any) -> States:
        """Return a batch of one, from a state as the rules have it."""

    @abstractmethod
    def own_state(self, states: States) -> Any:
        """Undo `from_own_state`."""

    def midway(self, states: States) -> Mask:
        """Return where the mover has chosen some parts of a move, and not yet all."""
        return np.zeros(len(states), np.bool_)

    def moves_made(self, states: States, plies: Integers) -> Integers:
        """Return the whole moves so far. `plies` counts each part of a move."""
        return plies

    def completed_moves(self, states: States, actions: Integers) -> list[Any]:
        """Return the move that each action completes, as the rules have it, or UNFINISHED."""
        return list(map(self.own_move, actions.tolist()))

    def own_move(self, action: int) -> Any:
        return self.spec.moves[action] if self.spec.moves else action

    def audit(self, finished: list[States]) -> Iterable[str]:
        """Look at some finished games for an adapter's own faults. Raise, or return warnings."""
        return ()

    def __repr__(self) -> str:
        return f"<game {self.spec.name}>"

    @abstractmethod
    def initial(self, count: int) -> States: ...

    @abstractmethod
    def step(self, states: States, actions: Integers) -> States:
        """Return the next states. Where chance is to play, an action is a column of `chances`."""

    @abstractmethod
    def status(self, states: States) -> Status: ...

    @abstractmethod
    def _playouts(self, states: States, plies: Integers, seeds: Seeds) -> Floats:
        """Like `playouts`, with NaN for a game that is cut off."""

    def playouts(self, states: States, plies: Integers, seeds: Seeds) -> Floats:
        """Return the [B, P] results of one random game from each position."""
        results = self._playouts(states, plies, seeds)
        if (is_cut_off := np.isnan(results)).any():
            results[is_cut_off] = self.limit_result
        return results

    @cached_property
    def limit_result(self) -> float:
        """What every seat gets at `max_moves`: a draw between rivals, and otherwise the worst."""
        spec, (low, high) = self.spec, self.spec.result_range
        if spec.players == 1:
            return WORST_RESULT
        is_draw = spec.zero_sum or limit_is_a_draw(self._random_results, low == -high)
        return 0.0 if is_draw else WORST_RESULT

    @cached_property
    def teams(self) -> list[int]:
        """The team of each seat, from 0. The seats of a team always share their result."""
        spec = self.spec
        if spec.players == 1 or (spec.players == 2 and spec.zero_sum):
            return list(range(spec.players))
        is_win_or_lose = spec.result_range == (WORST_RESULT, BEST_RESULT)
        return find_teams(self._random_results, spec.players, is_win_or_lose)

    @property
    def has_rivals(self) -> bool:
        """Not in a solitaire, nor where all seats play together."""
        return max(self.teams) > 0

    @property
    def at_the_limit(self) -> str:
        """What a game that is cut off counts as, in words."""
        return "the worst result for every seat" if self.limit_result else "a draw"

    def _random_results(self, games: range) -> Floats:
        game, plies = self.usual or self, np.zeros(len(games), np.int64)
        results = game._playouts(game.initial(len(games)), plies, derive_all(0, games))
        return np.asarray(results[~np.isnan(results[:, 0])] + 0.0)  # which has no negative zero

    @abstractmethod
    def fault(self, method: str, wrong: str, state: Any) -> RulesError:
        """Return an error that says what a method did wrong, and where."""

    @abstractmethod
    def _observe(self, states: States) -> Floats: ...

    @abstractmethod
    def _chances(self, states: States) -> Floats: ...

    def observe(self, states: States, to_play: Integers) -> Floats:
        """Return what each mover sees, as [B, *observation_shape]."""
        boards, views = self._observe(states), self.spec.views
        if np.count_nonzero(np.isfinite(boards)) < boards.size:
            state = states[np.argwhere(~np.isfinite(boards))[0, 0]]
            raise self.fault(
                "observe", "gives a number that is not finite (write 0 for none)", state
            )
        for seat, cells in enumerate(views.cells if views else ()):
            by_cell, rows = boards.reshape(-1, len(cells), boards.shape[-1]), to_play == seat
            by_cell[rows] = by_cell[rows].take(cells, axis=1)
        return boards

    def chances(self, states: States) -> Floats:
        """Return each outcome's probability, as [B, the most outcomes] padded with zeros."""
        chances = self._chances(states)
        sums = chances.sum(axis=1, dtype=np.float64)
        for row in np.flatnonzero((chances < 0).any(axis=1)):
            raise self.fault("chance", "gives a negative probability (give 0 to 1)", states[row])
        for row in np.flatnonzero(~(np.abs(sums - 1) <= _TOLERANCE)):
            wrong = f"gives probabilities that do not sum to 1 (but to {sums[row]:.6g}"
            raise self.fault("chance", f"{wrong}; divide each by their sum)", states[row])
        return chances

    def wins(self, states: States, status: Status) -> Wins:
        wins, (rows, actions) = Wins.none(status), np.nonzero(self._may_win(status.legal))
        for first in range(0, len(rows), _STATES_AT_ONCE):
            own, moves = (each[first : first + _STATES_AT_ONCE] for each in (rows, actions))
            returns = self._returns(self.step(states[own], moves))
            won = returns[np.arange(len(own)), status.to_play[own]] >= BEST_RESULT
            wins.moves[own[won], moves[won]], wins.returns[own[won]] = True, returns[won]
        return wins

    def _may_win(self, legal: Mask) -> Mask:
        if not (moves := self.spec.final_moves):
            return legal
        tried = np.zeros_like(legal)
        tried[:, moves] = legal[:, moves]
        return tried

    def _returns(self, states: States) -> Floats:
        return self.status(states).returns

    def random_actions(self, states: States, status: Status, seeds: Seeds) -> Integers:
        """Draw a legal move where a seat is to play, and an outcome where chance is."""
        actions = pick_all(status.legal, seeds)
        if (rolling := status.to_play == CHANCE).any():
            actions[rolling] = draw_all(self.chances(states[rolling]), seeds[rolling])
        return actions

    def batched_playouts(self, states: States, plies: Integers, seeds: Seeds) -> Floats:
        """Compute `_playouts` from the other methods."""
        returns = np.zeros((len(states), self.spec.players), np.float32)
        rows, steps, rolls = np.arange(len(states)), 0, np.zeros(len(states), np.int64)
        while len(rows):
            status = self.status(states)
            returns[rows], rolling = status.returns, status.to_play == CHANCE
            live = rolling | (
                (status.to_play != OVER) & (self.moves_made(states, plies) < self.spec.max_moves)
            )
            returns[rows[~live & (status.to_play != OVER)]] = np.nan
            if (rolls := (rolls + 1) * rolling).max() > MAX_ROLLS:
                raise self.endless_chance(states[rolls.argmax()])
            actions = self.random_actions(states, status, derive_all(seeds[rows], steps))
            states, plies = self.step(states[live], actions[live]), (plies + ~rolling)[live]
            rows, steps, rolls = rows[live], steps + 1, rolls[live]
        return returns

    def endless_chance(self, state: Any) -> RulesError:
        return self.fault("to_play", error_location.ENDLESS_CHANCE, state)

    def move_name(self, action: int) -> str:
        """Return the name of a move, or of a part of one."""
        if isinstance(self.spec.layout, Paths):
            return self.spec.layout.part_name(action)
        return self.name_by("move_name", self.own_move(action))

    def engine_move(self, action: int) -> str:
        return self.name_by("engine_move", self.own_move(action))

    def outcome_name(self, outcome: Any) -> str:
        """Return the name of an outcome, given as the rules have it."""
        return self.name_by("outcome_name", outcome)

    def own_outcomes(self, state: Any, outcomes: list[int]) -> list[Any]:
        """Return these columns of the state's `chances`, as the rules have them."""
        return outcomes

    def outcome_names(self, state: Any, outcomes: list[int]) -> list[str]:
        return list(map(self.outcome_name, self.own_outcomes(state, outcomes)))

    def name_by(self, method: str, thing: Any) -> str:
        """Return what that method of the rules calls a move or an outcome, as they have it."""
        try:
            return str(getattr(self.rules, method)(thing))
        except Exception as error:
            raise RulesError(method, error_location.raised(error), f"for {brief(thing)}") from error

    @cached_property
    def moves_by_name(self) -> dict[str, int]:
        """Every move, by its name in lower case. Moves in parts are too many to list."""
        actions = () if self.spec.has_parts else range(self.spec.actions)
        return {self.move_name(action).lower(): action for action in actions}


def require_same_moves(game: Game, checksum: int, where: str) -> None:
    if checksum != game.spec.moves_checksum:
        raise InputError(
            f"The `moves` of {game.spec.name} differ from those {where}, or are in another order. "
            "A list that comes from a set changes its order with each start, so sort it."
        )


def _with_same_moves(recipe: tuple[Callable[..., Game], tuple[Any, ...]], checksum: int) -> Game:
    require_same_moves(game := recipe[0](*recipe[1]), checksum, "in another process")
    return game
