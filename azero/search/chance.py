"""Chance nodes. Their edges are outcomes, and their value is an expectation.

No evaluator sees one: a new chance node rolls at once, and the position after it is evaluated.
"""

import math

from azero.core.jit import inlined
from azero.core.seeds import derive, uniform
from azero.game.spec import Floats
from azero.search.tree import NONE, BatchedTree, Records, edges_of


@inlined
def add_outcomes(tree: BatchedTree, index: int, first_edge: int, chances: Floats) -> None:
    """Each outcome gets a random delay, which decides the order of their first visits.

    Nodes at one depth share their delays. So rival moves meet the same luck, and few visits
    are enough to compare them.
    """
    node, above, depth = tree.nodes[index], index, 0
    while above != node.root:
        above, depth = tree.nodes[above].parent, depth + 1
    seed = derive(derive(tree.roots[node.root].seed, -1), depth)
    node.first_edge, node.edge_count, node.fallback = first_edge, 0, NONE
    for outcome in range(len(chances)):
        if chances[outcome] > 0:
            edge = tree.edges[first_edge + node.edge_count]
            edge.action, edge.child, edge.visits, edge.in_flight = outcome, NONE, 0, 0
            edge.prior, edge.proven = chances[outcome], False
            edge.score = -math.log(uniform(seed, outcome))
            node.edge_count += 1


@inlined
def choose(edges: Records) -> int:
    """The first visit is a fair draw, and later ones keep to the probabilities."""
    best, soonest = NONE, math.inf
    for i in range(len(edges)):
        edge = edges[i]
        due = (edge.visits + edge.in_flight + edge.score) / edge.prior
        if due < soonest and not edge.proven:
            best, soonest = i, due
    return best


@inlined
def average(tree: BatchedTree, index: int) -> None:
    """Weigh the outcomes seen so far. Once all are proven, the value is exact."""
    node = tree.nodes[index]
    edges = edges_of(tree, node)
    for seat in range(tree.values.shape[1]):
        mass, total = 0.0, 0.0
        for edge in edges:
            if edge.visits:
                weight = 1.0 * edge.prior  # in double precision, so that sure wins come to 1
                mass, total = mass + weight, total + weight * tree.values[edge.child, seat]
        tree.values[index, seat] = total / mass
    for edge in edges:
        if not edge.proven:
            return
        node.distance = max(node.distance, tree.nodes[edge.child].distance)
    node.proven = True
