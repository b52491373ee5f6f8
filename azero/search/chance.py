"""Chance nodes. Their edges are outcomes, and their value is an expectation.

No evaluator sees one: a new chance node rolls at once, and the position after it is evaluated.
"""

import math

from azero.game.base import Floats
from azero.jit import inlined
from azero.search.forest import NONE, Forest, Records, edges_of
from azero.seeds import derive, uniform


@inlined
def add_outcomes(forest: Forest, index: int, first_edge: int, chances: Floats) -> None:
    """Each outcome gets a random delay, which decides the order of their first visits.

    Nodes at one depth share their delays. So rival moves meet the same luck, and few visits
    are enough to compare them.
    """
    node, above, depth = forest.nodes[index], index, 0
    while above != node.tree:
        above, depth = forest.nodes[above].parent, depth + 1
    seed = derive(derive(forest.trees[node.tree].seed, -1), depth)
    node.first_edge, node.edge_count, node.fallback = first_edge, 0, NONE
    for outcome in range(len(chances)):
        if chances[outcome] > 0:
            edge = forest.edges[first_edge + node.edge_count]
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
def average(forest: Forest, index: int) -> None:
    """Weigh the outcomes seen so far. Once all are proven, the value is exact."""
    node = forest.nodes[index]
    edges = edges_of(forest, node)
    for seat in range(forest.values.shape[1]):
        mass, total = 0.0, 0.0
        for edge in edges:
            if edge.visits:
                weight = 1.0 * edge.prior  # in double precision, so that sure wins come to 1
                mass, total = mass + weight, total + weight * forest.values[edge.child, seat]
        forest.values[index, seat] = total / mass
    for edge in edges:
        if not edge.proven:
            return
        node.distance = max(node.distance, forest.nodes[edge.child].distance)
    node.proven = True
