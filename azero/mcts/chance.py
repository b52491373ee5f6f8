"""Chance nodes. Their edges are outcomes, and their value is an expectation.

No evaluator sees one: a new chance node rolls at once, and the position after it is evaluated.
"""

import math

from azero.core.jit import inlined
from azero.core.seeds import derive, uniform
from azero.game.spec import Floats
from azero.mcts.tree import NONE, BatchedTree, Records, edges_of


@inlined
def add_outcomes(tree: BatchedTree, index: int, first_edge: int, chances: Floats) -> None:
    """Each outcome gets a random delay, which decides the order of their first visits.

    Nodes at one depth share their delays. So rival moves meet the same luck, and few visits
    are enough to compare them.
    """
    node = tree.nodes[index]
    above = index
    depth = 0
    while above != node.root:
        above = tree.nodes[above].parent
        depth += 1
    seed = derive(derive(tree.roots[node.root].seed, -1), depth)
    node.first_edge = first_edge
    node.edge_count = 0
    node.fallback = NONE
    for outcome in range(len(chances)):
        if chances[outcome] > 0:
            edge = tree.edges[first_edge + node.edge_count]
            edge.action = outcome
            edge.child = NONE
            edge.visits = 0
            edge.in_flight = 0
            edge.prior = chances[outcome]
            edge.proven = False
            edge.score = -math.log(uniform(seed, outcome))
            node.edge_count += 1


@inlined
def choose(edges: Records) -> int:
    """The first visit is a fair draw, and later ones keep to the probabilities."""
    best = NONE
    soonest = math.inf
    for i in range(len(edges)):
        edge = edges[i]
        due = (edge.visits + edge.in_flight + edge.score) / edge.prior
        if due < soonest and not edge.proven:
            best = i
            soonest = due
    return best


@inlined
def average(tree: BatchedTree, index: int) -> None:
    """Weigh the outcomes seen so far. Once all are proven, the value is exact."""
    node = tree.nodes[index]
    edges = edges_of(tree, node)
    for seat in range(tree.values.shape[1]):
        mass = 0.0
        total = 0.0
        for edge in edges:
            if edge.visits:
                weight = 1.0 * edge.prior  # in double precision, so that sure wins come to 1
                mass += weight
                total += weight * tree.values[edge.child, seat]
        tree.values[index, seat] = total / mass
    for edge in edges:
        if not edge.proven:
            return
        node.distance = max(node.distance, tree.nodes[edge.child].distance)
    node.proven = True
