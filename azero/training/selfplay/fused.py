"""Self-play in one kernel: it searches, notes what it found, makes the move, and searches again.

It plays exactly the games that the loop in `games.py` does, with no Python between the moves.
"""

import time
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import inlined, kernel, pasted
from azero.core.seeds import Seeds, derive
from azero.errors import Stopped
from azero.game.batch import PositionBatch
from azero.game.compiled.game import CompiledGame
from azero.game.compiled.loops import copy
from azero.game.compiled.playthrough import Playthrough, act, settle
from azero.game.rules import Numbers
from azero.game.spec import OVER, Floats, Integers, Mask
from azero.mcts.fused import CompiledRules, Room, simulate
from azero.mcts.pool import enlarged, plant
from azero.mcts.result import choose_proofs, read_proof, read_root
from azero.mcts.search import Search
from azero.mcts.taped import TapedNetwork
from azero.mcts.tree import NONE, BatchedTree, SearchParams, edges_of
from azero.training.data.examples import compact
from azero.training.selfplay.records import Searched, Step

_STRETCH = 0.1  # seconds, after which a stop is heeded
_LONGEST_CALL = 0.5  # seconds, which bounds the notes and keeps a progress bar moving
_FIRST_POSITIONS = 1 << 12
_FIRST_MOVES = 1 << 17
_POSITIONS, _MOVES = range(2)

_TALLY = np.dtype(
    [
        ("live", np.int64),  # games
        ("trees", np.int64),  # in the last search
        ("simulations", np.int64),
        ("should_return", np.bool_),  # after the move that is under way
    ]
)


class _Notes(NamedTuple):
    """Room for a `Searched`, with states in place of boards."""

    used: Integers  # positions and moves
    rows: Integers  # of the playthrough
    states: Numbers
    movers: Integers
    values: Floats
    played_values: Floats  # this and the next two are for the positions played alone
    depths: Integers
    is_skipped: Mask
    move_counts: Integers
    moves: NDArray[np.int32]
    shares: Floats

    @classmethod
    def of(cls, game: CompiledGame) -> "_Notes":
        return cls(
            used=np.zeros(2, np.int64),
            rows=np.empty(_FIRST_POSITIONS, np.int64),
            states=np.empty((_FIRST_POSITIONS, game.initial(0).shape[1]), np.int16),
            movers=np.empty(_FIRST_POSITIONS, np.int64),
            values=np.empty((_FIRST_POSITIONS, game.spec.players), np.float32),
            played_values=np.empty((_FIRST_POSITIONS, game.spec.players), np.float32),
            depths=np.empty(_FIRST_POSITIONS, np.int64),
            is_skipped=np.empty(_FIRST_POSITIONS, np.bool_),
            move_counts=np.empty(_FIRST_POSITIONS, np.int64),
            moves=np.empty(_FIRST_MOVES, np.int32),
            shares=np.empty(_FIRST_MOVES, np.float32),
        )

    def with_room(self, positions: int, moves: int) -> "_Notes":
        """Make room for that many more."""
        larger = {}
        for name in self._fields[1:]:
            is_by_move = name in ("moves", "shares")
            needed = self.used[_MOVES] + moves if is_by_move else self.used[_POSITIONS] + positions
            if needed > len(array := getattr(self, name)):
                larger[name] = enlarged(array, needed)
        return self._replace(**larger)

    def searched(self, game: CompiledGame, games: Integers) -> Searched:
        count, moves = self.used
        return Searched(
            games=games[self.rows[:count]],
            boards=compact(game.observe(self.states[:count], self.movers[:count])),
            movers=self.movers[:count].copy(),
            values=self.values[:count].copy(),
            move_counts=self.move_counts[:count].copy(),
            moves=self.moves[:moves].copy(),
            shares=self.shares[:moves].copy(),
        )


class _Table(NamedTuple):
    """The games in flight. The first of the live ones are searched, and the others wait."""

    games: Playthrough
    seeds: Seeds
    depths: Integers  # the lengths of their histories
    live_rows: Integers
    tally: NDArray[np.void]
    chosen: Integers  # room for the proofs of each tree


def play_on(
    search: Search,
    most_trees: int,
    games: Integers,
    positions: PositionBatch,
    seeds: Seeds,
    luck: Seeds,
) -> tuple[Step, PositionBatch]:
    """Make moves for a while, and return them with the positions that they have led to."""
    assert search.fused
    game = cast(CompiledGame, positions.game)
    pool = search.pool
    trees = min(len(positions), most_trees, search.trees_at_once())
    pool.plant(positions[:trees], seeds[:trees])
    table = _Table(
        games=Playthrough.of(game, positions, luck),
        seeds=seeds,
        depths=np.fromiter(map(len, positions.histories), np.int64),
        live_rows=np.arange(len(positions)),
        tally=np.zeros(1, _TALLY),
        chosen=np.empty((trees, search.most_proofs), np.int64),
    )
    tally = table.tally[0]
    tally["live"] = len(positions)
    played = _Notes.of(game)
    proofs = _Notes.of(game)
    # The first move shows how many trees may grow at once.
    deadline = time.perf_counter() + _LONGEST_CALL if pool.most_edges_a_tree else 0.0
    while True:
        if search.should_stop():
            raise Stopped
        if not search.fused.run(_play, search.params, _STRETCH, table, played, proofs):
            break
        has_room_for_games = 2 * tally["live"] <= len(positions)
        tally["should_return"] = has_room_for_games or time.perf_counter() > deadline
        played = played.with_room(trees, pool.used_edges)
        proofs = proofs.with_room(table.chosen.size, pool.used_edges)
    pool.note_size(int(tally["trees"]))
    count = played.used[_POSITIONS]
    step = Step(
        played=played.searched(game, games),
        depths=played.depths[:count].copy(),
        played_values=played.played_values[:count].copy(),
        is_skipped=played.is_skipped[:count].copy(),
        proofs=proofs.searched(game, games) if proofs.used[_POSITIONS] else None,
        simulations=int(tally["simulations"]),
    )
    return step, table.games.positions_after(positions)


@kernel
def _play(
    all_trees: BatchedTree,
    states: Numbers,
    params: SearchParams,
    rules: CompiledRules,
    network: TapedNetwork,
    room: Room,
    quota: int,
    table: _Table,
    played: _Notes,
    proofs: _Notes,
) -> bool:
    """Pause where `simulate` does, or when the notes are full. Return whether it has paused."""
    progress = room.progress[0]
    tally = table.tally[0]
    while True:
        tally.trees = min(tally.live, len(all_trees.roots))
        roots = all_trees.roots[: tally.trees]
        tree = BatchedTree(roots, all_trees.nodes, all_trees.edges, all_trees.values)
        if not progress.used_nodes:
            _plant_all(tree, states, table)
        if simulate(tree, states, params, rules, network, room, quota):
            return True
        if not (
            _has_room(played, tally.trees, progress.used_edges)
            and _has_room(proofs, table.chosen.size, progress.used_edges)
        ):
            return True
        if table.chosen.size:
            _note_proofs(tree, states, progress.used_nodes, table, proofs)
        _make_moves(tree, states, params, table, played)
        if tally.should_return or not tally.live:
            return False
        progress.used_nodes = 0
        progress.used_edges = 0


@inlined
def _plant_all(tree: BatchedTree, states: Numbers, table: _Table) -> None:
    for root in range(len(tree.roots)):
        row = table.live_rows[root]
        plies = table.games.plies[row]
        plant(tree, root, plies)
        tree.roots[root].seed = derive(table.seeds[row], plies)
        copy(table.games.states[row], states[root])


@inlined
def _has_room(notes: _Notes, positions: int, moves: int) -> bool:
    has_rows = notes.used[_POSITIONS] + positions <= len(notes.rows)
    return bool(has_rows and notes.used[_MOVES] + moves <= len(notes.moves))


@inlined
def _note(notes: _Notes, tree: BatchedTree, states: Numbers, index: int, row: int) -> int:
    """Add a node's position and moves, and return its place."""
    node = tree.nodes[index]
    place = notes.used[_POSITIONS]
    notes.rows[place] = row
    copy(states[index], notes.states[place])
    notes.movers[place] = node.mover
    notes.move_counts[place] = node.edge_count
    notes.used[_POSITIONS] += 1
    for edge in edges_of(tree, node):
        notes.moves[notes.used[_MOVES]] = edge.action
        notes.used[_MOVES] += 1
    return int(place)


@pasted
def _last_shares(notes: _Notes) -> Floats:
    end = notes.used[_MOVES]
    return notes.shares[end - notes.move_counts[notes.used[_POSITIONS] - 1] : end]


@inlined
def _note_proofs(
    tree: BatchedTree, states: Numbers, used_nodes: int, table: _Table, proofs: _Notes
) -> None:
    choose_proofs(tree, used_nodes, table.chosen)
    for root in range(len(tree.roots)):
        for index in table.chosen[root]:
            if index != NONE:
                place = _note(proofs, tree, states, index, table.live_rows[root])
                copy(tree.values[index], proofs.values[place])
                read_proof(tree, index, _last_shares(proofs))


@inlined
def _make_moves(
    tree: BatchedTree, states: Numbers, params: SearchParams, table: _Table, played: _Notes
) -> None:
    """Note and make the move of each tree. Games that are over leave the live ones."""
    tally = table.tally[0]
    games = table.games
    for root in range(len(tree.roots) - 1, -1, -1):
        row = table.live_rows[root]
        place = _note(played, tree, states, root, row)
        played.depths[place] = table.depths[row]
        played.is_skipped[place] = tree.roots[root].is_skipped
        action = read_root(
            tree,
            params,
            root,
            played.values[place],
            played.played_values[place],
            _last_shares(played),
        )
        tally.simulations += tree.roots[root].simulations
        earlier_actions = games.trail_length[0]
        act(games, row, action, False)
        if settle(games, row) == OVER:
            tally.live -= 1
            table.live_rows[root] = table.live_rows[tally.live]
        table.depths[row] += games.trail_length[0] - earlier_actions
