"""PUCT search with Dirichlet noise: with KataGo's first-play urgency, or as in AlphaZero."""

import math

from azero.core.jit import inlined
from azero.core.seeds import derive, gamma, uniform
from azero.game.spec import WORST_RESULT, Floats
from azero.mcts import solver
from azero.mcts.tree import NONE, BatchedTree, SearchParams, edges_of, is_lost

_FIRST_PLAY_REDUCTION = 0.2
_EXPLORATION_BASE = 19652
_NOISE_CONCENTRATION = 10.83  # Dirichlet's alpha, summed over the legal moves


@inlined
def start(tree: BatchedTree, root: int, params: SearchParams) -> None:
    if not params.explore:
        return
    edges = edges_of(tree, tree.nodes[root])
    alpha = params.dirichlet_alpha or _NOISE_CONCENTRATION / len(edges)
    total = 1e-300
    for i in range(len(edges)):
        total += gamma(derive(tree.roots[root].seed, i), alpha)
    for i in range(len(edges)):  # drawn again, since a small alpha's draws would be 0 in float32
        share = gamma(derive(tree.roots[root].seed, i), alpha) / total
        edges[i].prior += params.noise * (share - edges[i].prior)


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
def choose_as_in_the_paper(tree: BatchedTree, index: int, params: SearchParams) -> int:
    """In AlphaZero's pseudocode, values run from 0 to 1, and an untried move counts as lost."""
    edges = edges_of(tree, tree.nodes[index])
    visits = 1
    for edge in edges:
        visits += edge.visits + edge.in_flight
    rate = math.log((1 + visits + _EXPLORATION_BASE) / _EXPLORATION_BASE) + params.exploration
    bonus = rate * math.sqrt(visits)
    best = NONE
    best_score = -math.inf
    for i in range(len(edges)):
        edge = edges[i]
        tries = edge.visits + edge.in_flight
        value = (edge.value + 1) / 2 * edge.visits / tries if edge.visits else 0.0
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
    floor = 1e-6 if params.solver or not params.sims else 0.0  # in case no visit counts
    for i in range(len(edges)):
        edge = edges[i]
        weights[i] = 0.0 if is_lost(edge) else edge.visits + floor * edge.prior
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
