"""PUCT search, with KataGo's first-play value and noise."""

import math

from azero.game.base import WORST_RESULT, Floats
from azero.jit import inlined
from azero.search.forest import NONE, Policy, Record, Records, is_lost
from azero.seeds import derive, gamma

_FIRST_PLAY_REDUCTION = 0.2
_NOISE_CONCENTRATION = 10.83  # Dirichlet's alpha, summed over the legal moves


@inlined
def start(tree: Record, edges: Records, policy: Policy) -> None:
    if not policy.explore:
        return
    total = 1e-30
    for i in range(len(edges)):
        edges[i].score = gamma(derive(tree.seed, i), _NOISE_CONCENTRATION / len(edges))
        total += edges[i].score
    for edge in edges:
        edge.prior += policy.noise * (edge.score / total - edge.prior)


@inlined
def choose(node_value: float, edges: Records, policy: Policy) -> int:
    visits, visited_mass = 0, 0.0
    for edge in edges:
        if edge.visits + edge.in_flight:
            visits, visited_mass = visits + edge.visits + edge.in_flight, visited_mass + edge.prior
    first_play = node_value - _FIRST_PLAY_REDUCTION * math.sqrt(visited_mass)
    bonus = policy.exploration * math.sqrt(visits + 0.01)
    best, best_score = NONE, -math.inf
    for i in range(len(edges)):
        edge = edges[i]
        tries, value = edge.visits + edge.in_flight, edge.value if edge.visits else first_play
        if edge.in_flight:  # counted as lost until they are back, so that others go elsewhere
            value += (WORST_RESULT - value) * edge.in_flight / tries
        score = value + bonus * edge.prior / (1 + tries)
        if score > best_score and not edge.proven:
            best, best_score = i, score
    return best


@inlined
def conclude(edges: Records, weights: Floats) -> int:
    """Fill in the visit counts and return the most visited open move. Priors settle ties."""
    best, best_rank = NONE, (-1, 0.0)
    for i in range(len(edges)):
        edge = edges[i]
        weights[i] = 0.0 if is_lost(edge) else edge.visits + 1e-6 * edge.prior
        rank = edge.visits + 0, 1.0 * (edge.value if edge.visits else edge.prior)
        if rank > best_rank and not edge.proven:
            best, best_rank = i, rank
    return best
