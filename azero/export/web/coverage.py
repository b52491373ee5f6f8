"""Looks for games that show a move or a kind of ending which those recorded so far do not."""

import sys
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean
from types import FrameType
from typing import Any

import numpy as np

from azero.arena.match import play_match
from azero.game.base import Game
from azero.game.batch import History, PositionBatch
from azero.game.rules import Rules
from azero.players.base import Player

_MOST_ROUNDS = 10
_ACTIONS_A_ROUND = 40_000, 2_000  # of random play and of the model's, with compiled rules
_IN_PYTHON = 0.2  # the share of those
_MOST_GAMES = 1000  # of one player in a round

Features = set[Hashable]


def covering_games(
    game: Game, players: Sequence[Player], known: list[History], most_actions: int
) -> list[History]:
    """Play more games until a whole round shows nothing new. Keep short ones that do."""
    seen = Features().union(*_endings(game, known), *known)
    length = max(1.0, fmean(map(len, known))) / (1 if game.is_compiled else _IN_PYTHON)
    counts = [int(np.clip(actions / length, 2, _MOST_GAMES)) for actions in _ACTIONS_A_ROUND]
    for_endings = list[History]()
    for_moves = list[History]()
    for number in range(1, _MOST_ROUNDS + 1):
        pairs = zip(players, counts, strict=True)
        matches = [play_match(game, [own] * 2, count, seed=2 * number) for own, count in pairs]
        histories = sorted({own for match in matches for own in match.histories}, key=_by_length)
        before = len(seen)
        for history, ending in zip(histories, _endings(game, histories), strict=True):
            if not seen.issuperset(ending):
                for_endings.append(history)
                seen.update(ending, history)
        for history in histories:
            if not seen.issuperset(history):
                for_moves.append(history)
                seen.update(history)
        if len(seen) == before or sum(map(len, for_endings + for_moves)) > most_actions:
            break
    found = for_endings + for_moves
    return found[: np.searchsorted(np.cumsum(list(map(len, found))), most_actions, "right")]


def _by_length(history: History) -> tuple[int, History]:
    return len(history), history


def _endings(game: Game, histories: list[History]) -> list[Features]:
    """Endings differ in who made and who won them, and in the code that the rules ran for them."""
    before = PositionBatch.replay(game, [history[:-1] for history in histories])
    actions = np.array([history[-1] for history in histories])
    movers = before.status.to_play
    after = before.after(actions, before.rolling)
    endings = list[Features]()
    for row, result in enumerate(np.sign(after.status.returns).tolist()):
        features: Features = {(int(movers[row]), *result)}
        if isinstance(game.rules, Rules):
            features |= _code_run_for(game.rules, before[row : row + 1], int(actions[row]))
        endings.append(features)
    return endings


def _code_run_for(rules: Rules, position: PositionBatch, action: int) -> Features:
    game = position.game
    if position.rolling[0]:
        (move,) = game.decoder.outcomes(position.states[0], [action])
    else:
        (move,) = game.decoder.completed_moves(position.states, np.array([action]))
    state = game.decoder.state(position.states)
    methods = game.plain.methods
    return _instructions(lambda: rules.result(methods.play(state, move)), rules)


def _instructions(run: Callable[[], object], rules: Rules) -> Features:
    """Return the instructions that run in the file of the rules. Lines would miss an `or`."""
    own_file = getattr(getattr(rules.play, "__code__", None), "co_filename", None)
    seen = Features()

    def trace(frame: FrameType, _event: str, _argument: Any) -> Any:
        if frame.f_code.co_filename != own_file:
            return None
        frame.f_trace_opcodes = True
        seen.add((frame.f_code, frame.f_lasti))
        return trace

    previous = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 needs that before `settrace`
    sys.settrace(trace)
    try:
        run()
    finally:
        sys.settrace(previous)
    return seen
