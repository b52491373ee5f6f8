"""The MCTS solver, which backs up exact results. A proven node needs no more visits.

So every simulation learns something, and enough of them solve any game. A node's best proven move
is its fallback: no other move can make the node worth less than that to its mover.
"""

import math

from azero.core.jit import inlined
from azero.game.spec import BEST_RESULT
from azero.mcts.tree import NONE, BatchedTree, Record, edges_of, is_lost

DOUBT = 0.5  # in choosing a move, a sure result is not given up for a slightly better guess


@inlined
def merit(tree: BatchedTree, edge: Record) -> tuple[float, int]:
    """Order proven moves by result, then the shortest win or the longest anything else."""
    distance = 0 if edge.child == NONE else tree.nodes[edge.child].distance
    return edge.value, -distance if edge.value > 0 else distance


@inlined
def best_proven(tree: BatchedTree, node: Record) -> Record:
    edges = edges_of(tree, node)
    best = edges[0]
    for edge in edges:
        if edge.proven and (not best.proven or merit(tree, edge) > merit(tree, best)):
            best = edge
    return best


@inlined
def try_to_prove(tree: BatchedTree, index: int) -> None:
    """A node is proven by one move with the best possible result, or by all of its moves."""
    node = tree.nodes[index]
    best = best_proven(tree, node)
    node.fallback = NONE if is_lost(best) else best.child
    if best.value < BEST_RESULT:
        for edge in edges_of(tree, node):
            if not edge.proven:
                return
    node.proven = True
    node.distance = tree.nodes[best.child].distance + 1
    for seat in range(tree.values.shape[1]):
        tree.values[index, seat] = tree.values[best.child, seat]


@inlined
def fallback_edge(tree: BatchedTree, node: Record) -> int:
    return int(tree.nodes[node.fallback].edge - node.first_edge)


@inlined
def falls_back(tree: BatchedTree, node: Record, edge: Record, doubt: float) -> bool:
    """Whether the fallback is as good as this move seems, less a doubt that visits wear down."""
    value = (edge.value if edge.visits else node.estimate) - doubt / math.sqrt(1 + edge.visits)
    if doubt and edge.visits and edge.child != NONE:
        child = tree.nodes[edge.child]
        if child.mover == node.mover and not child.proven and child.fallback != NONE:
            value = max(value, tree.values[child.fallback, node.mover])  # which is as sure
    return bool(node.fallback != NONE and tree.values[node.fallback, node.mover] >= value)
