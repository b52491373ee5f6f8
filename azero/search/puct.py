"""PUCT search, with KataGo's first-play urgency and Dirichlet noise."""

import math

from azero.core.jit import inlined
from azero.core.seeds import derive, gamma, uniform
from azero.game.spec import WORST_RESULT, Floats
from azero.search import solver
from azero.search.tree import NONE, BatchedTree, SearchParams, edges_of, is_lost

_FIRST_PLAY_REDUCTION = 0.2
_NOISE_CONCENTRATION = 10.83  # Dirichlet's alpha, summed over the legal moves


@inlined
def start(tree: BatchedTree, root: int, params: SearchParams) -> None:
    if not params.explore:
        return
    edges = edges_of(tree, tree.nodes[root])
    total = 1e-30
    for i in range(len(edges)):
        edges[i].score = gamma(derive(tree.roots[root].seed, i), _NOISE_CONCENTRATION / len(edges))
        total += edges[i].score
    for edge in edges:
        edge.prior += params.noise * (edge.score / total - edge.prior)


@inlined
def choose(tree: BatchedTree, index: int, params: SearchParams) -> int:
    node = tree.nodes[index]
    edges = edges_of(tree, node)
    visits = 0
    visited_mass = 0.0
    for edge in edges:
        if edge.visits + edge.in_flight:
            visits += edge.visits + edge.in_flight
            visited_mass += edge.prior
    first_play = tree.values[index, node.mover] - _FIRST_PLAY_REDUCTION * math.sqrt(visited_mass)
    bonus = params.exploration * math.sqrt(visits + 0.01)
    best = NONE
    best_score = -math.inf
    for i in range(len(edges)):
        edge = edges[i]
        tries = edge.visits + edge.in_flight
        value = edge.value if edge.visits else first_play
        if edge.in_flight:  # virtual loss, so that other visits go elsewhere
            value += (WORST_RESULT - value) * edge.in_flight / tries
        score = value + bonus * edge.prior / (1 + tries)
        if score > best_score and not edge.proven:
            best = i
            best_score = score
    return best


@inlined
def policy_target(tree: BatchedTree, root: int, params: SearchParams, weights: Floats) -> int:
    """The target is the visit counts, and the best move is the most visited. Priors settle ties."""
    node = tree.nodes[root]
    edges = edges_of(tree, node)
    best = NONE
    best_rank = (-1, 0.0)
    for i in range(len(edges)):
        edge = edges[i]
        weights[i] = 0.0 if is_lost(edge) else edge.visits + 1e-6 * edge.prior
        rank = edge.visits + 0, 1.0 * (edge.value if edge.visits else edge.prior)
        if rank > best_rank and not edge.proven:
            best = i
            best_rank = rank
    for i in range(len(edges)):  # the visits of worse moves would have gone to the proven one
        if solver.falls_back(tree, node, edges[i], solver.DOUBT):
            fallback = solver.fallback_edge(tree, node)
            if i != fallback:
                weights[fallback] = weights[fallback] + weights[i]
                weights[i] = 0
    return best


@inlined
def explore(
    tree: BatchedTree, root: int, params: SearchParams, policy: Floats, chosen: int
) -> tuple[int, int]:
    """Early in the game, the move to play is drawn from the target."""
    played = chosen
    draw = uniform(tree.roots[root].seed, -1)
    for i in range(len(policy) if tree.nodes[root].plies < params.sampled_moves else 0):
        if policy[i] > 0 and draw > 0:
            played = i
            draw -= policy[i]
    return chosen, played
