"""Gumbel search (Danihelka et al. 2022). Values are used as they are, without rescaling."""

import math

from azero.core.jit import inlined
from azero.core.seeds import gumbel
from azero.game.spec import Floats
from azero.mcts.tree import NONE, BatchedTree, Record, Records, SearchParams, edges_of, is_lost

_VISIT_OFFSET = 50
_NO_QUOTA = 2**31
_VIRTUAL_LOSS = 0.4  # what a visit in flight costs its move, so that others go elsewhere
_VISITS_A_LEAF = 24  # in a single game, a move at the root has one more in flight for each so many

# The value of an unvisited move, and the logits that a unit of value is worth.
Completion = tuple[float, float]


@inlined
def start(tree: BatchedTree, root: int, params: SearchParams) -> None:
    halving = tree.roots[root]
    edges = edges_of(tree, tree.nodes[root])
    for i in range(len(edges)):
        edges[i].score = gumbel(halving.seed, i) if params.explore else 0.0
    halving.width = halving.candidates = min(params.candidates, len(edges))
    halving.quota = halving.rounds = 1


@inlined
def choose(tree: BatchedTree, index: int, params: SearchParams) -> int:
    node = tree.nodes[index]
    if node.parent == NONE:
        return _choose_at_root(tree.roots[index], node, edges_of(tree, node), params)
    return _choose_below_root(node, edges_of(tree, node), params)


@inlined
def policy_target(tree: BatchedTree, root: int, params: SearchParams, weights: Floats) -> int:
    """The target is the improved policy: the softmax of the logits plus the completed Q-values."""
    edges = edges_of(tree, tree.nodes[root])
    completion = _completion(tree.nodes[root], edges, params)
    top = _top_logit(edges, completion, False)
    for i in range(len(edges)):
        improved = edges[i].logit + _gain(edges[i], completion)
        weights[i] = 0.0 if is_lost(edges[i]) else math.exp(improved - top)
    return _leader(edges, completion, _NO_QUOTA, params)


@inlined
def explore(
    tree: BatchedTree, root: int, params: SearchParams, policy: Floats, chosen: int
) -> tuple[int, int]:
    """Noise has already shaped the choice. The best move is the target's favourite visited one."""
    edges = edges_of(tree, tree.nodes[root])
    best = chosen
    for i in range(0 if tree.nodes[root].proven else len(edges)):
        best = i if edges[i].visits and policy[i] > policy[best] else best
    return best, chosen


@inlined
def _completion(node: Record, edges: Records, params: SearchParams) -> Completion:
    visits = 0
    most = 0
    mass = 1e-30
    weighted = 0.0
    for edge in edges:
        if edge.visits:
            visits += edge.visits
            most = max(most, edge.visits)
            mass += edge.prior
            weighted += edge.prior * edge.value
    unvisited = (node.estimate + visits * weighted / mass) / (1 + visits)
    return unvisited, (_VISIT_OFFSET + most) * params.value_scale


@inlined
def _gain(edge: Record, completion: Completion) -> float:
    """Return what search has added to the move's logit."""
    unvisited, scale = completion
    advantage = edge.value + edge.bonus - unvisited if edge.visits else 0.0
    if edge.in_flight:
        advantage -= _VIRTUAL_LOSS * edge.in_flight / (edge.visits + edge.in_flight)
    return float(scale * advantage)


@inlined
def _top_logit(edges: Records, completion: Completion, unproven_only: bool) -> float:
    top = -math.inf
    for edge in edges:
        if not (edge.proven if unproven_only else is_lost(edge)):
            top = max(top, edge.logit + _gain(edge, completion))
    return top


@inlined
def _must_wait(edge: Record, params: SearchParams) -> bool:
    """Whether a move at the root has all the visits in flight that it may have."""
    return bool(edge.in_flight > params.single_game * edge.visits // _VISITS_A_LEAF)


@inlined
def _leader(edges: Records, completion: Completion, quota: int, params: SearchParams) -> int:
    """Return the most visited of the moves that are short of the quota, and of those the best."""
    best = NONE
    best_rank = (-1, 0.0)
    for i in range(len(edges)):
        edge = edges[i]
        rank = edge.visits + edge.in_flight, edge.score + edge.logit + _gain(edge, completion)
        if not (edge.proven or _must_wait(edge, params)) and quota > rank[0] and rank > best_rank:
            best = i
            best_rank = rank
    return best


@inlined
def _choose_at_root(halving: Record, node: Record, edges: Records, params: SearchParams) -> int:
    """Sequential halving, a round at a time. The next best move replaces one that gets proven.

    The visits of a round go to different moves, so all of them can be in flight together at no
    cost in quality. A round waits for those of the last, except in a single game.
    """
    while True:
        unproven = served = in_flight = waiting = 0
        for edge in edges:
            if not edge.proven:
                must_wait = _must_wait(edge, params)
                unproven += 1
                in_flight += edge.in_flight
                served += must_wait or edge.visits + edge.in_flight >= halving.quota
                waiting += must_wait
        if served < min(halving.width, unproven):
            return _leader(edges, _completion(node, edges, params), halving.quota, params)
        phases = max(1, math.ceil(math.log2(halving.candidates)))
        is_last_round = halving.rounds >= params.sims // (phases * halving.width)
        if waiting or (in_flight and is_last_round):
            return NONE
        if params.explore and unproven == 1 and node.fallback == NONE:
            return NONE  # in self-play, a forced move is not worth a second round
        halving.quota += 1
        halving.rounds += 1
        if is_last_round:
            halving.width = max(2, halving.width // 2)
            halving.rounds = 1


@inlined
def _choose_below_root(node: Record, edges: Records, params: SearchParams) -> int:
    """Return the move whose share of the visits lags furthest behind the improved policy."""
    completion = _completion(node, edges, params)
    top = _top_logit(edges, completion, True)
    total = 0.0
    visits = 1
    rescale = math.exp(min(-top, 60.0))  # spares an exponential for each unvisited move
    for edge in edges:
        if edge.proven:
            continue
        if edge.visits + edge.in_flight:
            edge.score = math.exp(edge.logit + _gain(edge, completion) - top)
        else:
            edge.score = edge.prior * rescale
        total += edge.score
        visits += edge.visits + edge.in_flight
    best = NONE
    best_lag = -math.inf
    for i in range(len(edges)):
        lag = edges[i].score * visits - (edges[i].visits + edges[i].in_flight) * total
        is_pending = edges[i].in_flight and not edges[i].visits
        if lag > best_lag and not (edges[i].proven or is_pending):
            best = i
            best_lag = lag
    return best
