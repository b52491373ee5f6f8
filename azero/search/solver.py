"""Exact results. A proven node needs no evaluation, and no further search."""

from azero.game.base import BEST_RESULT
from azero.jit import inlined
from azero.search.forest import NONE, Forest, Record, edges_of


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
def try_to_prove(forest: Forest, index: int, newly_proven: Record) -> None:
    """A node is proven by one move with the best possible result, or by all of its moves."""
    node = forest.nodes[index]
    if newly_proven.value < BEST_RESULT:
        for edge in edges_of(forest, node):
            if not edge.proven:
                return
    child = best_proven(forest, node).child
    node.proven, node.distance = True, forest.nodes[child].distance + 1
    for seat in range(forest.values.shape[1]):
        forest.values[index, seat] = forest.values[child, seat]
