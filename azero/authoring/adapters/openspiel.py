"""OpenSpiel's games. Simultaneous moves are made in turn, unseen by the later seats."""

import math
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from random import Random
from typing import Any, NamedTuple

import numpy as np

from azero.authoring.adapters.base import AdaptedRules
from azero.authoring.adapters.openspiel_boards import BOARDS
from azero.core.limits import MAX_MOVES
from azero.errors import InputError, RulesError, import_extra, suggestion
from azero.game import error_location
from azero.game.base import Game
from azero.game.plain.calls import STATE
from azero.game.plain.game import PlainGame
from azero.game.spec import CHANCE, Floats

_LONGEST_SIDE = 26  # a table with longer rows is a list of codes, and no picture of a board
PREFIX = "openspiel:"


def load(source: str) -> PlainGame:
    text = source.partition(":")[2].strip()
    pyspiel = import_extra("pyspiel", "openspiel")
    name, bracket, options = text.partition("(")
    if (name := name.strip().lower()).startswith("python_"):
        import_module("open_spiel.python.games")
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if name not in kinds:
        raise InputError(
            f"OpenSpiel has no game '{name}'. {suggestion(name, playable_games())} "
            "For one of your own, write openspiel:FILE.py."
        )
    try:
        game = pyspiel.load_game(name, _parameters(kinds[name], bracket + options))
    except pyspiel.SpielError as error:
        cause = refusal(kinds[name]) or str(error).strip()
        raise InputError(f"OpenSpiel cannot load '{text}'. {cause}") from None
    return adapt(game, name)


def load_class(kind: type, options: str) -> PlainGame:
    """Load a game that the user has written for OpenSpiel."""
    try:
        return adapt(kind(_parameters(kind({}).get_type(), options)))
    except (InputError, RulesError):
        raise
    except Exception as error:
        raise InputError(f"Making {kind.__name__} {error_location.raised(error)}.") from error


def adapt(game: Any, name: str = "") -> PlainGame:
    name = name or game.get_type().short_name
    if reason := refusal(game.get_type()):
        raise InputError(f"Cannot use openspiel:{name}. {reason}")
    parameters = {**game.get_parameters(), "name": name}
    rules = HiddenOpenSpielRules() if _is_hidden(game.get_type()) else OpenSpielRules()
    rules.adopt(game, PREFIX + sys.modules["pyspiel"].game_parameters_to_string(parameters))
    return OpenSpielGame(rules)


def _parameters(kind: Any, options: str) -> dict[str, Any]:
    text = kind.short_name + re.sub(r"\s*([(),=;])\s*", r"\1", options)
    given = sys.modules["pyspiel"].game_parameters_from_string(text)
    known = kind.parameter_specification
    spelling = {key.lower(): key for key in known}
    parameters = {spelling.get(k.lower(), k): v for k, v in given.items() if k != "name"}
    for option in parameters.keys() - known.keys():
        hint = suggestion(option, known) if known else "It has none."
        raise InputError(f"The game '{kind.short_name}' has no option '{option}'. {hint}")
    return parameters


def base_classes() -> tuple[type, ...]:
    """Return the class of OpenSpiel's games, if anything has imported it."""
    return (sys.modules["pyspiel"].Game,) if "pyspiel" in sys.modules else ()


def users_own(game: Game) -> Any:
    """Return OpenSpiel's object behind the game, unless that project has written it."""
    if not isinstance(game, OpenSpielGame):
        return None
    package = type(game.rules.original).__module__.partition(".")[0]
    return None if package in ("pyspiel", "open_spiel") else game.rules.original


def playable_games() -> list[str]:
    kinds = import_extra("pyspiel", "openspiel").registered_games()
    return [kind.short_name for kind in kinds if kind.default_loadable and not refusal(kind)]


def refusal(kind: Any) -> str | None:
    """Return why azero cannot play a type of game, or None if it can."""
    if kind.dynamics.name == "MEAN_FIELD":
        return "azero cannot play mean-field games: they have a population, and no seats."
    if kind.chance_mode.name == "SAMPLED_STOCHASTIC":
        return "It draws its own random numbers, so azero cannot know the outcomes or their odds."
    has_memory = _is_hidden(kind) and kind.provides_information_state_tensor
    return (
        None if kind.provides_observation_tensor or has_memory else "It has no observation tensor."
    )


def _is_hidden(kind: Any) -> bool:
    return bool(
        kind.dynamics.name != "SEQUENTIAL" or kind.information.name != "PERFECT_INFORMATION"
    )


class OpenSpielRules(AdaptedRules):
    hidden = False

    def adopt(self, game: Any, name: str) -> None:
        self.name = name
        self.players = game.num_players()
        self.actions = game.num_distinct_actions()
        # Some games state too low a length. They all end by their own rules, so a margin is safe.
        self.stated_moves = min(game.max_game_length(), MAX_MOVES)
        self.max_moves = min(2 * self.stated_moves, MAX_MOVES)
        self.original = game
        self._range = (game.min_utility(), game.max_utility())
        self.zero_sum = self.players == 2 and game.utility_sum() == sum(self._range)
        if game.get_type().utility.name == "IDENTICAL":
            self.teams = [0] * self.players
        # Its tensor is filled in place, which is many times faster than a list.
        self._observer = self.make_observer()
        self._board = self.as_board(self._observer.tensor)
        self._drawing = BOARDS.get(game.get_type().short_name)
        self.look = self._drawing.look if self._drawing else self.look
        self._seats = np.eye(self.players, self.players if self.players > 1 else 0)
        # Search and the network know only final results, which hold the rewards so far.
        self._shows_rewards = self.has_rewards()
        progress = [f"the rewards of seat {seat} so far" for seat in range(self.players)]
        progress.append("the moves so far")
        self.planes = [
            *(f"number {i} of OpenSpiel's observation" for i in range(self._board.shape[-1])),
            *(f"1 if seat {seat} is to play" for seat in range(self._seats.shape[1])),
            *(progress if self._shows_rewards else ()),
        ]

    def make_observer(self) -> Any:
        return import_module("open_spiel.python.observation").make_observation(self.original)

    def as_board(self, tensor: Floats) -> Floats:
        return _channels_last(tensor, self.original)

    def has_rewards(self) -> bool:
        return bool(self.original.get_type().reward_model.name == "REWARDS")

    def start(self) -> Any:
        return self.original.new_initial_state()

    def to_play(self, state: Any) -> int:
        return CHANCE if state.is_chance_node() else int(state.current_player())

    def legal(self, state: Any) -> Iterable[int]:
        return state.legal_actions()  # type: ignore[no-any-return]

    def play(self, state: Any, move: int) -> Any:
        return state.child(move)

    def chance(self, state: Any) -> Iterable[tuple[int, float]]:
        return state.chance_outcomes()  # type: ignore[no-any-return]

    def result(self, state: Any) -> Sequence[float] | None:
        if not state.is_terminal():
            return None
        low, high = self._range
        return [min(1, max(-1, (2 * r - low - high) / (high - low))) for r in state.returns()]

    def explain(self, state: Any, move: int) -> str:
        return str(state.action_to_string(state.current_player(), move)).removeprefix(f"{move} - ")

    def pieces(self, state: Any) -> Iterable[Any] | None:
        return self._drawing.pieces(state) if self._drawing else None

    def move_cells(self, state: Any, move: int) -> Iterable[tuple[int, int]] | None:
        return self._drawing.move_cells(state, self.explain(state, move)) if self._drawing else None

    def scores(self, state: Any) -> Iterable[Any] | None:
        return self._drawing.scores(state) if self._drawing else None

    def draw(self, state: Any) -> str:
        return str(state)

    def observe(self, state: Any) -> Floats:
        seat = state.current_player()
        *grid, planes = self._board.shape
        self._observer.set_from(state, seat)
        added = self._seats[seat]
        if self._shows_rewards:
            low, high = self._range
            rewards = [reward / (high - low) for reward in state.returns()]
            added = np.array([*added, *rewards, state.move_number() / self.stated_moves])
        view = np.empty((*grid, len(self.planes)), np.float32)
        view[..., :planes] = self._board
        view[..., planes:] = added
        return view


class _SeatView(NamedTuple):
    state: Any
    seat: int


class HiddenOpenSpielRules(OpenSpielRules):
    """The network sees the information state, which is all that the mover remembers."""

    hidden = True

    def adopt(self, game: Any, name: str) -> None:
        self._kind = game.get_type()
        is_sequential = self._kind.dynamics.name == "SEQUENTIAL"
        self._in_turns = (
            game if is_sequential else sys.modules["pyspiel"].convert_to_turn_based(game)
        )
        super().adopt(game, name)
        self.result_range = self._range
        self.stated_moves = min(self._in_turns.max_game_length(), MAX_MOVES)
        self.max_moves = min(2 * self.stated_moves, MAX_MOVES)

    def make_observer(self) -> Any:
        observation = import_module("open_spiel.python.observation")
        has_memory = self._kind.provides_information_state_tensor
        kind = observation.INFO_STATE_OBS_TYPE if has_memory else None
        return observation.make_observation(self._in_turns, kind)

    def as_board(self, tensor: Floats) -> Floats:
        return tensor

    def has_rewards(self) -> bool:
        return False  # they may tell a secret

    def start(self) -> Any:
        return self._in_turns.new_initial_state()

    def result(self, state: Any) -> Sequence[float] | None:
        if not state.is_terminal():
            return None
        low, high = self._range
        return [min(high, max(low, own)) for own in state.returns()]

    def visible(self, state: Any, seat: int) -> _SeatView:
        return _SeatView(state, seat)

    def explain(self, state: Any, move: int) -> str:
        return super().explain(state.state if isinstance(state, _SeatView) else state, move)

    def draw(self, state: Any) -> str:
        if not isinstance(state, _SeatView):
            return str(state)
        if state.state.is_chance_node():
            return ""
        texts = []
        if self._kind.provides_observation_string:
            texts.append(state.state.observation_string(state.seat))
        if self._kind.provides_information_state_string:
            texts.append(state.state.information_state_string(state.seat))
        return "\n".join(dict.fromkeys(text.strip() for text in texts))


def _channels_last(tensor: Floats, game: Any) -> Floats:
    """Return a view of the flat tensor, shaped as a board if it is one."""
    shape = game.observation_tensor_shape()
    parameters = game.get_parameters()
    side = math.isqrt(shape[-1])
    is_table = len(shape) == 2 and max(shape) <= _LONGEST_SIDE
    is_flattened = len(shape) == 2 and side**2 == shape[1] == game.num_distinct_actions()
    if is_flattened and (not is_table or "size" in parameters):
        shape = [shape[0], side, side]
    elif is_table:
        return tensor.reshape(*shape, 1)
    if game.get_type().short_name == "hex":  # it gives its sides in the wrong order
        shape = [shape[0], parameters["num_rows"], parameters["num_cols"]]
    if len(shape) != 3:
        return tensor
    board = tensor.reshape(shape)
    return board.transpose(1, 2, 0) if game.observation_tensor_layout().name == "CHW" else board


class OpenSpielGame(PlainGame):
    rules: OpenSpielRules

    def __init__(self, rules: OpenSpielRules) -> None:
        super().__init__(rules)
        self.spec = replace(self.spec, usual_moves=rules.stated_moves)

    def _play_out(self, row: list[Any], moves_left: int, rng: Random) -> list[float]:
        """Play on one copy of the state, which is faster than a new copy for each move."""
        state = row[STATE].clone()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
            elif (moves_left := moves_left - 1) >= 0:
                state.apply_action(rng.choice(state.legal_actions()))
            else:
                break
        result = self.rules.result(state)
        return self._calls.scaled(result, row) if result else [math.nan] * self.spec.players
