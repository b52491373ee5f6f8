"""What `NetworkEvaluator` does with observations, in a form that a kernel can run."""

from typing import NamedTuple

import numpy as np
from numba import types

from azero.core.jit import Callback, inlined
from azero.game.spec import Floats, GameSpec, Integers
from azero.mcts import cache

# Takes the calls, the range of boards, the group, and the room for arguments.
REPLAY = Callback(types.none, types.int64[:, :, ::1], *[types.int64] * 3, types.int64[::1])
_replay = REPLAY.call


class Tape(NamedTuple):
    """A network as a list of kernel calls, for one thread. A row of an array is for one board."""

    replay: int  # the address of the kernel that makes the calls
    calls: Integers
    group: int  # boards that go through all layers together
    words: Integers  # room for the arguments of a call
    boards: Floats  # which are flat
    logits: Floats
    values: Floats


class TapedNetwork(NamedTuple):
    tape: Tape
    table: cache.Table
    queries: Integers
    # Without a cache, these three are those of the tape.
    boards: Floats
    seen_logits: Floats  # in the mover's view
    seen_values: Floats
    # As search wants them:
    logits: Floats
    values: Floats  # by seat, and then any extras
    players: int
    moves_in_view: Integers  # has no rows if every seat sees the real board

    @classmethod
    def of(cls, spec: GameSpec, tape: Tape, table: cache.Table) -> "TapedNetwork":
        capacity = len(tape.boards)
        extras = tape.values.shape[1] - spec.value_count
        own = np.empty_like if len(table.hashes) else np.asarray
        seen_logits = own(tape.logits)
        return cls(
            tape=tape,
            table=table,
            queries=np.empty((capacity, cache.QUERY), np.int64),
            boards=own(tape.boards),
            seen_logits=seen_logits,
            seen_values=own(tape.values),
            logits=np.empty_like(seen_logits) if spec.views else seen_logits,
            values=np.empty((capacity, spec.players + extras), np.float32),
            players=spec.players,
            moves_in_view=spec.moves_in_view if spec.views else spec.moves_in_view[:0],
        )


@inlined
def evaluate(network: TapedNetwork, to_play: Integers) -> None:
    """Go from `boards` to `logits` and `values`, for as many rows as there are movers."""
    tape = network.tape
    table = network.table
    queries = network.queries[: len(to_play)]
    answers = network.seen_logits, network.seen_values
    count = len(to_play)
    if len(table.hashes):
        count = cache.look_up(table, network.boards, queries, tape.boards, answers)
    _replay(tape.replay, (tape.calls, 0, count, tape.group, tape.words))
    if len(table.hashes):
        cache.store(table, (tape.logits, tape.values), queries, answers)
    for row in range(len(to_play)):
        _by_seat(network.seen_values[row], to_play[row], network.players, network.values[row])
        if len(network.moves_in_view):
            seen = network.moves_in_view[to_play[row]]
            for move in range(len(seen)):
                network.logits[row, move] = network.seen_logits[row, seen[move]]


@inlined
def _by_seat(seen: Floats, mover: int, players: int, values: Floats) -> None:
    """`GameSpec.by_seat`, for one position."""
    extras = len(values) - players
    given = len(seen) - extras
    for offset in range(players):
        values[(mover + offset) % players] = seen[offset] if offset < given else -seen[0]
    for extra in range(extras):
        values[players + extra] = seen[given + extra]
