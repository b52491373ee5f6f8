"""Turns finished trees into moves and training targets."""

from azero.game.base import Floats, Integers
from azero.jit import inlined, kernel
from azero.search import gumbel, puct, solver
from azero.search.forest import NONE, Forest, Policy, Record, Records, edges_of
from azero.seeds import uniform

_DOUBT = 0.5  # a sure result is not given up for a slightly better guess


@kernel
def conclude(
    forest: Forest, policy: Policy, actions: Integers, values: Floats, targets: Floats
) -> None:
    """For each root: the move to play, the policy to learn, and two values for each seat.

    `values[0]` are after the best move, and `values[1]` after the one that noise has picked.
    """
    for root in range(len(forest.trees)):
        node = forest.nodes[root]
        edges = edges_of(forest, node)
        weights = targets[node.first_edge : node.first_edge + node.edge_count]
        if node.proven:
            best = _conclude_proven(forest, node, weights)
        elif policy.gumbel:
            best = gumbel.conclude(node, edges, policy, weights)
        else:
            best = puct.conclude(edges, weights)
        if not node.proven and node.fallback != NONE:
            best = _weigh_fallback(forest, policy, node, best, weights)
        _normalize(weights)
        played = best
        if policy.explore and policy.gumbel and not node.proven:
            best = _favourite(edges, weights, played)
        elif policy.explore and not policy.gumbel and node.plies < policy.sampled_moves:
            played = _sample(weights, uniform(forest.trees[root].seed, -1))
        for row, edge in enumerate((edges[best], edges[played])):
            source = root if node.proven or edge.child == NONE else edge.child
            for seat in range(values.shape[2]):
                values[row, root, seat] = forest.values[source, seat]
        actions[root] = edges[played].action


@inlined
def _favourite(edges: Records, weights: Floats, best: int) -> int:
    """Of the moves that were tried."""
    for i in range(len(edges)):
        best = i if edges[i].visits and weights[i] > weights[best] else best
    return best


@kernel
def conclude_proofs(forest: Forest, nodes: Integers, moves: Integers, targets: Floats) -> None:
    """For each of the proven nodes, one after the other: its moves, and the policy to learn."""
    first = 0
    for index in nodes:
        edges = edges_of(forest, forest.nodes[index])
        weights = targets[first : first + len(edges)]
        _conclude_proven(forest, forest.nodes[index], weights)
        _normalize(weights)
        for i in range(len(edges)):
            moves[first + i] = edges[i].action
        first += len(edges)


@inlined
def _normalize(weights: Floats) -> None:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    for i in range(len(weights)):
        weights[i] /= total


@inlined
def _conclude_proven(forest: Forest, node: Record, weights: Floats) -> int:
    """The best moves share the target in the proportions of their priors."""
    edges, top, best = (
        edges_of(forest, node),
        solver.merit(forest, solver.best_proven(forest, node)),
        0,
    )
    for i in range(len(edges)):
        equal = edges[i].proven and solver.merit(forest, edges[i]) == top
        weights[i] = edges[i].prior if equal else 0.0
        best = i if weights[i] > weights[best] else best
    return best


@inlined
def _weigh_fallback(
    forest: Forest, policy: Policy, node: Record, best: int, weights: Floats
) -> int:
    edges, fallback = edges_of(forest, node), forest.nodes[node.fallback].edge - node.first_edge
    if not policy.gumbel:  # the visits that went to worse moves would have gone to the fallback
        for i in range(len(edges)):
            if i != fallback and solver.falls_back(forest, node, edges[i], _DOUBT):
                weights[fallback], weights[i] = weights[fallback] + weights[i], 0
    return int(fallback) if solver.falls_back(forest, node, edges[best], _DOUBT) else best


@inlined
def _sample(shares: Floats, draw: float) -> int:
    chosen = 0
    for i in range(len(shares)):
        if shares[i] > 0 and draw > 0:
            chosen, draw = i, draw - shares[i]
    return chosen
