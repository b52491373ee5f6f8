"""Gumbel search (Danihelka et al. 2022). Values are used as they are, without rescaling."""

import math

from azero.game.base import Floats
from azero.jit import inlined
from azero.search.forest import NONE, Policy, Record, Records, is_lost
from azero.seeds import gumbel

_VISIT_OFFSET = 50


@inlined
def start(tree: Record, edges: Records, policy: Policy) -> None:
    for i in range(len(edges)):
        edges[i].score = gumbel(tree.seed, i) if policy.explore else 0.0
    tree.width = tree.candidates = min(policy.candidates, len(edges))
    tree.quota, tree.rounds_left = 1, _rounds(tree, policy)


@inlined
def _rounds(tree: Record, policy: Policy) -> int:
    phases = max(1, math.ceil(math.log2(tree.candidates)))
    return int(max(1, policy.sims // (phases * tree.width)))


@inlined
def _completion(node: Record, edges: Records, policy: Policy) -> tuple[float, float]:
    """The value that an unvisited move takes, and the logits that a unit of value is worth."""
    visits, most, mass, weighted = 0, 0, 1e-30, 0.0
    for edge in edges:
        if edge.visits:
            visits, most = visits + edge.visits, max(most, edge.visits)
            mass, weighted = mass + edge.prior, weighted + edge.prior * edge.value
    unvisited = (node.estimate + visits * weighted / mass) / (1 + visits)
    return unvisited, (_VISIT_OFFSET + most) * policy.value_scale


@inlined
def _gain(edge: Record, completion: tuple[float, float]) -> float:
    """What search has added to the move's logit."""
    unvisited, scale = completion
    return float(scale * (edge.value - unvisited)) if edge.visits else 0.0


@inlined
def _leader(edges: Records, completion: tuple[float, float], quota: int) -> int:
    """Of the moves short of the quota: the most visited, and among those the best."""
    best, best_rank = NONE, (-1, 0.0)
    for i in range(len(edges)):
        edge = edges[i]
        rank = edge.visits + 0, edge.score + edge.logit + _gain(edge, completion)
        if not (edge.proven or edge.in_flight) and edge.visits < quota and rank > best_rank:
            best, best_rank = i, rank
    return best


@inlined
def choose_at_root(tree: Record, node: Record, edges: Records, policy: Policy) -> int:
    """Sequential halving, a round at a time. The next best move replaces one that gets proven.

    The visits of a round go to different moves, so all of them can be in flight together at no
    cost in quality. The answer is NONE while the next round must wait for them.
    """
    while True:
        open_moves = served = in_flight = 0
        for edge in edges:
            in_flight += edge.in_flight
            if not edge.proven:
                open_moves += 1
                served += edge.visits >= tree.quota or edge.in_flight > 0
        if served < min(tree.width, open_moves):
            return _leader(edges, _completion(node, edges, policy), tree.quota)
        if in_flight or (policy.explore and open_moves == 1 and node.fallback == NONE):
            return NONE  # in self-play, a forced move is not worth a second round
        tree.quota, tree.rounds_left = tree.quota + 1, tree.rounds_left - 1
        if tree.rounds_left == 0:
            tree.width = max(2, tree.width // 2)
            tree.rounds_left = _rounds(tree, policy)


@inlined
def _top_logit(edges: Records, completion: tuple[float, float], open_only: bool) -> float:
    top = -math.inf
    for edge in edges:
        if not (edge.proven if open_only else is_lost(edge)):
            top = max(top, edge.logit + _gain(edge, completion))
    return top


@inlined
def choose_below_root(node: Record, edges: Records, policy: Policy) -> int:
    """The move whose share of the visits lags furthest behind the improved policy."""
    completion = _completion(node, edges, policy)
    top, total, visits = _top_logit(edges, completion, True), 0.0, 1
    rescale = math.exp(min(-top, 60.0))  # spares an exponential for each unvisited move
    for edge in edges:
        if edge.proven:
            continue
        if edge.visits:
            edge.score = math.exp(edge.logit + _gain(edge, completion) - top)
        else:
            edge.score = edge.prior * rescale
        total, visits = total + edge.score, visits + edge.visits
    best, best_lag = NONE, -math.inf
    for i in range(len(edges)):
        lag = edges[i].score * visits - edges[i].visits * total
        if lag > best_lag and not edges[i].proven:
            best, best_lag = i, lag
    return best


@inlined
def conclude(node: Record, edges: Records, policy: Policy, weights: Floats) -> int:
    """Fill in the improved policy, not yet normalised, and return the best open move."""
    completion = _completion(node, edges, policy)
    top = _top_logit(edges, completion, False)
    for i in range(len(edges)):
        improved = edges[i].logit + _gain(edges[i], completion)
        weights[i] = 0.0 if is_lost(edges[i]) else math.exp(improved - top)
    return _leader(edges, completion, policy.sims + 1)
