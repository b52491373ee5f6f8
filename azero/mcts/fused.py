"""Drives the phases of a search in one kernel, for compiled rules and a network on a tape.

It grows exactly the trees that `stepwise` does, with no Python between the rounds.
"""

import time
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import inlined, kernel
from azero.core.limits import MAX_ROLLS
from azero.game.base import Game
from azero.game.compiled.context import (
    BATCH_LOOPS,
    OBSERVE_ALL,
    STATUS_ALL,
    STEP_ALL,
    WINS_ALL,
    Context,
    View,
)
from azero.game.compiled.game import CompiledGame
from azero.game.compiled.loops import copy, fill, write_chances
from azero.game.compiled.path_loops import moves_made
from azero.game.rules import Numbers
from azero.game.spec import CHANCE, Floats, Integers
from azero.mcts import phases
from azero.mcts.evaluators import Evaluator, NetworkEvaluator
from azero.mcts.pool import NodePool
from azero.mcts.taped import TapedNetwork, evaluate
from azero.mcts.tree import BatchedTree, Findings, Record, SearchParams

_step_all, _status_all, _wins_all, _observe_all = (loop.call for loop in BATCH_LOOPS.values())

# All that the kernel needs to go on where it has paused.
_PROGRESS = np.dtype(
    [
        ("used_nodes", np.int64),
        ("used_edges", np.int64),
        ("wanted_edges", np.int64),  # for which it has paused
        ("leaves", np.int64),  # in the table, to be expanded
        ("depth", np.int64),  # the extensions that have led to them
        ("waiting", np.int64),  # nodes of this round that wait for the network
        ("expanded", np.int64),  # in this call
    ]
)


class CompiledRules(NamedTuple):
    loops: Integers
    context: Context
    observer: View


class Room(NamedTuple):
    """Each array has a row for each leaf of a round."""

    progress: NDArray[np.void]
    leaves: Integers  # the table that `phases` fills
    found: Findings
    chances: Floats
    fates: Integers
    chosen: Integers  # some of the new nodes
    waiting: Integers
    states: Numbers


class FusedDriver:
    """Any fault raises an error that explains nothing. `stepwise` then finds what is wrong."""

    def __init__(self, game: CompiledGame, evaluator: NetworkEvaluator, pool: NodePool) -> None:
        self._game = game
        self._evaluator = evaluator
        self._pool = pool
        self._room = _room(game, 0)
        self._nodes_a_second = 0.0

    def advance(self, params: SearchParams, seconds: float) -> bool:
        """Make rounds of simulations for about that long, and return False if it is over."""
        return self.run(simulate, params, seconds)

    def run(
        self, loop: Callable[..., bool], params: SearchParams, seconds: float, *more: object
    ) -> bool:
        """Call `simulate`, or a kernel around it that takes `more` arguments."""
        game = self._game
        pool = self._pool
        width = len(pool.tree.roots) * params.leaves + phases.EXTRA
        if width > len(self._room.fates) or game.program.outcomes > self._room.chances.shape[1]:
            self._room = _room(game, width)
        params = params._replace(at_limit=game.results.at_limit)
        rules = CompiledRules(loops=game.batch_loops, context=game.context(), observer=game.view())
        network = self._evaluator.taped()
        assert network
        quota = int(self._nodes_a_second * seconds)
        self._room.progress[0] = 0
        progress = self._room.progress[0]
        progress["used_nodes"] = pool.used_nodes
        progress["used_edges"] = pool.used_edges
        started = time.perf_counter()
        while True:
            pool.reserve(nodes=2 * width, edges=progress["wanted_edges"])
            arguments = pool.tree, pool.states, params, rules, network, self._room, quota
            goes_on = loop(*arguments, *more)
            pool.used_nodes = int(progress["used_nodes"])
            pool.used_edges = int(progress["used_edges"])
            if not progress["leaves"]:
                break
        self._nodes_a_second = progress["expanded"] / max(time.perf_counter() - started, 1e-6)
        return goes_on


def fused_driver(game: Game, evaluator: Evaluator, pool: NodePool) -> FusedDriver | None:
    """Return one if neither the rules nor the evaluator need Python."""
    is_compiled = isinstance(game, CompiledGame)
    if is_compiled and isinstance(evaluator, NetworkEvaluator) and evaluator.taped():
        return FusedDriver(cast(CompiledGame, game), evaluator, pool)
    return None


def _room(game: CompiledGame, width: int) -> Room:
    spec = game.spec
    states = game.initial(0)
    return Room(
        progress=np.zeros(1, _PROGRESS),
        leaves=np.empty((4, width), np.int64),
        found=Findings(
            moves_made=np.empty(width, np.int64),
            to_play=np.empty(width, np.int64),
            legal=np.empty((width, spec.actions), np.bool_),
            returns=np.empty((width, spec.players), np.float32),
            wins=np.empty((width, spec.actions), np.bool_),
            win_returns=np.empty((width, spec.players), np.float32),
        ),
        chances=np.empty((width, game.program.outcomes), np.float32),
        fates=np.empty(width, np.int64),
        chosen=np.empty(width, np.int64),
        waiting=np.empty(width, np.int64),
        states=np.empty((width, states.shape[1]), states.dtype),
    )


@kernel
def simulate(
    tree: BatchedTree,
    states: Numbers,
    params: SearchParams,
    rules: CompiledRules,
    network: TapedNetwork,
    room: Room,
    quota: int,
) -> bool:
    """Pause when the trees are full, or after the round that passes the quota of new nodes."""
    progress = room.progress[0]
    while progress.used_nodes + 2 * (len(tree.roots) * params.leaves + phases.EXTRA) <= len(states):
        if not progress.leaves:
            progress.depth = 0
            progress.waiting = 0
            progress.leaves = _select(tree, params, progress, room.leaves)
        if not progress.leaves:
            return False
        progress.wanted_edges = _ask_rules(states, params, rules, room)
        if progress.used_edges + progress.wanted_edges > len(tree.edges):
            break
        _expand(tree, params, room)
        if not progress.leaves:
            _evaluate(tree, states, params, rules, network, room)
            if progress.expanded > quota:
                break
    return True


@inlined
def _select(tree: BatchedTree, params: SearchParams, progress: Record, leaves: Integers) -> int:
    if progress.used_nodes:
        return phases.select(tree, params, progress.used_nodes, leaves)
    for root in range(len(tree.roots)):
        leaves[phases.PLIES, root] = tree.nodes[root].plies
    return len(tree.roots)


@inlined
def _ask_rules(all_states: Numbers, params: SearchParams, rules: CompiledRules, room: Room) -> int:
    """Make the leaves' states, and fill in what the rules say. Return the edges that they need."""
    context = rules.context
    found = room.found
    first = room.progress[0].used_nodes
    count = room.progress[0].leaves
    states = all_states[first : first + count]
    if first:
        for row in range(count):
            copy(all_states[room.leaves[phases.PARENT, row]], states[row])
        _step_all(rules.loops[STEP_ALL], (context, states, room.leaves[phases.ACTION]))
    _status_all(
        rules.loops[STATUS_ALL], (context, states, found.to_play, found.legal, found.returns)
    )
    if params.looks_ahead:
        arguments = context, states, found.to_play, found.legal, found.wins, found.win_returns
        _wins_all(rules.loops[WINS_ALL], arguments)
    edges = 0
    for row in range(count):
        found.moves_made[row] = moves_made(context, states[row], room.leaves[phases.PLIES, row])
        if not params.looks_ahead:
            fill(found.win_returns[row], 0)
        if found.to_play[row] == CHANCE:
            if not context.has_chance:
                raise ValueError
            write_chances(context, states[row], room.chances[row])
            edges += room.chances.shape[1]
        for action in range(context.actions):
            edges += found.legal[row, action]
    return edges


@inlined
def _expand(tree: BatchedTree, params: SearchParams, room: Room) -> None:
    """Add the leaves to the trees. Any rolls and forced moves after them are the next leaves."""
    progress = room.progress[0]
    first = progress.used_nodes
    fates = room.fates[: progress.leaves]
    if progress.depth > params.forced_moves + MAX_ROLLS:
        raise ValueError
    progress.used_edges = phases.expand(
        tree, params, first, progress.used_edges, room.found, progress.depth, fates
    )
    progress.used_nodes += len(fates)
    progress.expanded += len(fates)
    progress.depth += 1
    progress.leaves = 0
    for row in range(len(fates)):
        if fates[row] == phases.EVALUATED:
            room.waiting[progress.waiting] = first + row
            progress.waiting += 1
        elif fates[row] == phases.EXTENDED:
            room.chosen[progress.leaves] = first + row
            if room.found.to_play[row] == CHANCE:
                node = room.chosen[progress.leaves : progress.leaves + 1]
                chances = room.chances[row : row + 1]
                progress.used_edges = phases.add_outcomes(tree, progress.used_edges, node, chances)
            progress.leaves += 1
    phases.extend(tree, progress.used_nodes, room.chosen[: progress.leaves], room.leaves)


@inlined
def _evaluate(
    tree: BatchedTree,
    all_states: Numbers,
    params: SearchParams,
    rules: CompiledRules,
    network: TapedNetwork,
    room: Room,
) -> None:
    """Evaluate and back up the waiting nodes, as many at once as the network takes."""
    waiting = room.waiting[: room.progress[0].waiting]
    for first in range(0, len(waiting), len(network.boards)):
        nodes = waiting[first : first + len(network.boards)]
        states = room.states[: len(nodes)]
        to_play = room.found.to_play[: len(nodes)]
        for row in range(len(nodes)):
            copy(all_states[nodes[row]], states[row])
            to_play[row] = tree.nodes[nodes[row]].mover
        arguments = rules.context, rules.observer, states, to_play, network.boards
        _observe_all(rules.loops[OBSERVE_ALL], arguments)
        evaluate(network, to_play)
        if not phases.backup(tree, params, nodes, network.logits, network.values):
            raise FloatingPointError
