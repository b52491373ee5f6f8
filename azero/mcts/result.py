"""What a finished search returns: moves, values and policy targets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from azero.core.jit import inlined, kernel
from azero.game.compiled.loops import copy, fill
from azero.game.spec import Floats, Integers, Mask, States
from azero.mcts import selection, solver
from azero.mcts.tree import NONE, BatchedTree, Record, Records, SearchParams, edges_of


class Proofs(NamedTuple):
    """Positions below the roots whose results were proven on the way. They are exact examples."""

    roots: Integers  # [N]: the row of the position that was searched
    states: States
    to_play: Integers
    values: Floats  # [N, P]
    move_counts: Integers  # [N]: how many of the rows below belong to each
    moves: Integers
    policy: Floats

    @classmethod
    def of(cls, tree: BatchedTree, states: States, most: int) -> "Proofs":
        """Take the most visited of each tree. `states` are those of the nodes in use."""
        nodes = tree.nodes
        chosen = np.empty((len(tree.roots), most), np.int64)
        choose_proofs(tree, len(states), chosen)
        found = chosen[chosen != NONE]
        counts = nodes["edge_count"][found].astype(np.int64)
        moves = np.empty(counts.sum(), np.int64)
        policy = np.empty(counts.sum(), np.float32)
        _read_proofs(tree, found, moves, policy)
        return cls(
            roots=nodes["root"][found].astype(np.int64),
            states=states[found],
            to_play=nodes["mover"][found].astype(np.int64),
            values=tree.values[found],
            move_counts=counts,
            moves=moves,
            policy=policy,
        )


class SearchResult(NamedTuple):
    actions: Integers  # [B]: the move to play
    values: Floats  # [B, P], under best play
    played_values: Floats  # after the move to play, which in self-play need not be the best
    move_counts: Integers  # [B]: how many of the rows below belong to each position
    edges: Records  # one for each legal move, with its action, prior, visits and value
    policy: Floats  # for each of those edges: the policy target
    simulations: Integers  # [B]: fewer than allowed where the result was proven
    is_skipped: Mask  # [B]: the policy alone has chosen the move
    proofs: Proofs | None

    @classmethod
    def of(cls, tree: BatchedTree, params: SearchParams, proofs: Proofs | None) -> "SearchResult":
        roots = len(tree.roots)
        counts = tree.nodes["edge_count"][:roots].astype(np.int64)
        actions = np.empty(roots, np.int64)
        values = np.empty((2, roots, tree.values.shape[1]), np.float32)
        edges = tree.edges[tree.nodes["first_edge"][0] :][: counts.sum()].copy()
        targets = np.empty(len(edges), np.float32)
        _read_roots(tree, params, actions, values, targets)
        return cls(
            actions=actions,
            values=values[0],
            played_values=values[1],
            move_counts=counts,
            edges=edges,
            policy=targets,
            simulations=tree.roots["simulations"].astype(np.int64),
            is_skipped=tree.roots["is_skipped"].copy(),
            proofs=proofs,
        )

    def each_root(self) -> list[Records]:
        """Return the edges of each position."""
        return np.split(self.edges, np.cumsum(self.move_counts)[:-1])

    @classmethod
    def join(cls, parts: Sequence["SearchResult"]) -> "SearchResult":
        if len(parts) == 1:
            return parts[0]
        firsts = np.cumsum([0, *(len(part.actions) for part in parts[:-1])])
        proofs = [
            part.proofs._replace(roots=part.proofs.roots + first)
            for part, first in zip(parts, firsts, strict=True)
            if part.proofs
        ]
        arrays = [name for name in cls._fields if name != "proofs"]
        joined = Proofs(**_joined(proofs, Proofs._fields)) if proofs else None
        return cls(**_joined(parts, arrays), proofs=joined)


def _joined(parts: Sequence[object], fields: Sequence[str]) -> dict[str, Any]:
    return {name: np.concatenate([getattr(part, name) for part in parts]) for name in fields}


@kernel
def _read_roots(
    tree: BatchedTree, params: SearchParams, actions: Integers, values: Floats, targets: Floats
) -> None:
    """`values` is [2, B, P]: after the best move, and after the move to play."""
    first = 0
    for root in range(len(tree.roots)):
        end = first + tree.nodes[root].edge_count
        weights = targets[first:end]
        actions[root] = read_root(tree, params, root, values[0, root], values[1, root], weights)
        first = end


@kernel
def read_root(
    tree: BatchedTree,
    params: SearchParams,
    root: int,
    best_values: Floats,
    played_values: Floats,
    weights: Floats,
) -> int:
    """Fill in a root's values and the policy target of each edge, and return the move to play."""
    node = tree.nodes[root]
    edges = edges_of(tree, node)
    is_skipped = tree.roots[root].is_skipped
    if node.proven:
        best = _proven_target(tree, node, weights)
    elif is_skipped:
        best = _priors(edges, weights)
    else:
        best = selection.policy_target(tree, root, params, weights)
        if solver.falls_back(tree, node, edges[best], solver.DOUBT):
            best = solver.fallback_edge(tree, node)
    _normalize(weights)
    played = best
    if params.explore and not is_skipped:
        best, played = selection.explore(tree, root, params, weights, best)
    for edge, values in (edges[best], best_values), (edges[played], played_values):
        copy(tree.values[root if node.proven or edge.child == NONE else edge.child], values)
    return int(edges[played].action)


@kernel
def choose_proofs(tree: BatchedTree, used_nodes: int, chosen: Integers) -> None:
    """Fill each tree's row with its most visited proven inner nodes, and the rest with NONE."""
    for root in range(len(chosen)):
        fill(chosen[root], NONE)
    for index in range(used_nodes):
        node = tree.nodes[index]
        if not (node.proven and node.visits > 1 and node.parent != NONE and node.mover >= 0):
            continue
        ranking = chosen[node.root]
        place = len(ranking)
        while place and (
            ranking[place - 1] == NONE or tree.nodes[ranking[place - 1]].visits < node.visits
        ):
            place -= 1
            if place + 1 < len(ranking):
                ranking[place + 1] = ranking[place]
            ranking[place] = index


@kernel
def _read_proofs(tree: BatchedTree, nodes: Integers, moves: Integers, targets: Floats) -> None:
    """Fill in the moves and the policy target of each of these proven nodes, one after another."""
    first = 0
    for index in nodes:
        edges = edges_of(tree, tree.nodes[index])
        read_proof(tree, index, targets[first : first + len(edges)])
        for i in range(len(edges)):
            moves[first + i] = edges[i].action
        first += len(edges)


@inlined
def read_proof(tree: BatchedTree, index: int, weights: Floats) -> None:
    """Fill in the policy target of each edge of a proven node."""
    _proven_target(tree, tree.nodes[index], weights)
    _normalize(weights)


@inlined
def _priors(edges: Records, weights: Floats) -> int:
    """Fill in the priors, and return the favourite."""
    best = 0
    for i in range(len(edges)):
        weights[i] = edges[i].prior
        best = i if weights[i] > weights[best] else best
    return best


@inlined
def _normalize(weights: Floats) -> None:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    for i in range(len(weights)):
        weights[i] /= total


@inlined
def _proven_target(tree: BatchedTree, node: Record, weights: Floats) -> int:
    """Share the target among the best moves in proportion to their priors, and return one."""
    edges = edges_of(tree, node)
    best = 0
    top = solver.merit(tree, solver.best_proven(tree, node))
    for i in range(len(edges)):
        equal = edges[i].proven and solver.merit(tree, edges[i]) == top
        weights[i] = edges[i].prior if equal else 0.0
        best = i if weights[i] > weights[best] else best
    return best
