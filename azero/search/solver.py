"""Exact results. A proven node needs no evaluation, and is never visited again.

So every simulation learns something, and enough of them solve any game. A node's best proven move
is its fallback: no other move can make the node worth less than that to its mover.
"""

import math

from azero.game.base import BEST_RESULT
from azero.jit import inlined
from azero.search.forest import NONE, Forest, Record, edges_of, is_lost


@inlined
def merit(forest: Forest, edge: Record) -> tuple[float, int]:
    """Orders proven moves: by result, then the shortest win or the longest anything else."""
    distance = 0 if edge.child == NONE else forest.nodes[edge.child].distance
    return edge.value, -distance if edge.value > 0 else distance


@inlined
def best_proven(forest: Forest, node: Record) -> Record:
    edges = edges_of(forest, node)
    best = edges[0]
    for edge in edges:
        if edge.proven and (not best.proven or merit(forest, edge) > merit(forest, best)):
            best = edge
    return best


@inlined
def try_to_prove(forest: Forest, index: int) -> None:
    """A node is proven by one move with the best possible result, or by all of its moves."""
    node = forest.nodes[index]
    best = best_proven(forest, node)
    node.fallback = NONE if is_lost(best) else best.child
    if best.value < BEST_RESULT:
        for edge in edges_of(forest, node):
            if not edge.proven:
                return
    node.proven, node.distance = True, forest.nodes[best.child].distance + 1
    for seat in range(forest.values.shape[1]):
        forest.values[index, seat] = forest.values[best.child, seat]


@inlined
def falls_back(forest: Forest, node: Record, edge: Record, doubt: float) -> bool:
    """Whether the fallback is as good as this move seems, less a doubt that visits wear down."""
    value = (edge.value if edge.visits else node.estimate) - doubt / math.sqrt(1 + edge.visits)
    return bool(node.fallback != NONE and forest.values[node.fallback, node.mover] >= value)
