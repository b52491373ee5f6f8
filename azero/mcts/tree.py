"""A batch of search trees in flat arrays. Kernels see node numbers, never states."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import inlined, pasted
from azero.game.spec import WORST_RESULT, Floats, Integers, Mask

Records = NDArray[Any]
Record: TypeAlias = Any  # one row of such an array; writing to a field changes the array

NONE = -1

# What a tree keeps beside its root node. The root of tree `t` is node `t`.
ROOT = np.dtype(
    [
        ("seed", np.int64),
        ("simulations", np.int32),  # started so far
        ("is_started", np.bool_),
        ("is_skipped", np.bool_),  # in self-play: it gets no simulations, since it looks decided
        # Gumbel's sequential halving:
        ("candidates", np.int32),  # moves at the start
        ("width", np.int32),  # moves still in the race
        ("quota", np.int32),  # visits that each of those is being brought up to
        ("rounds", np.int32),  # since the last halving
    ],
    align=True,
)
NODE = np.dtype(
    [
        ("root", np.int32),
        ("parent", np.int32),
        ("edge", np.int32),  # the parent's edge that leads here
        ("first_edge", np.int32),
        ("edge_count", np.int32),
        ("fallback", np.int32),  # the child behind its best proven move
        ("plies", np.int32),  # since the start of the game
        ("visits", np.int32),  # 0 while it waits for its evaluation
        ("estimate", np.float32),  # the evaluator's value for the mover
        ("length", np.float32),  # the evaluator's measure of the moves left, in self-play
        ("distance", np.int16),  # to the end of the game, once proven
        ("mover", np.int8),  # a seat, CHANCE or OVER
        ("proven", np.bool_),
    ],
    align=True,
)
EDGE = np.dtype(
    [
        ("action", np.int32),
        ("child", np.int32),
        ("visits", np.int32),
        ("logit", np.float32),
        ("prior", np.float32),
        ("value", np.float32),  # the child's, for the player who makes this move
        ("bonus", np.float32),  # for making a won game shorter, or a lost one longer
        ("score", np.float32),  # Gumbel noise at the root, an outcome's delay, or scratch
        ("in_flight", np.int16),  # visits that wait for the evaluator
        ("proven", np.bool_),
    ],
    align=True,
)


class BatchedTree(NamedTuple):
    roots: Records
    nodes: Records
    edges: Records  # for legal moves only; those of one node are consecutive
    values: Floats  # [node, P]: the mean over its visits, or the exact result once proven


class SearchParams(NamedTuple):
    """The search settings, in a form that kernels can read."""

    rule: int  # from `selection.RULES`
    explore: bool  # self-play: add noise at the root
    skipped_share: float  # of the roots that look decided
    sims: int
    solver: bool
    looks_ahead: bool  # for wins in one
    leaves: int  # in flight in each tree, at most
    candidates: int
    sampled_moves: int
    value_scale: float
    exploration: float
    noise: float
    dirichlet_alpha: float
    single_game: bool  # batches grow with the tree
    haste: float  # the bonus of a winning move for each unit by which it cuts `length`
    temperature: float  # divides the evaluator's logits
    forced_moves: int  # that one simulation follows, at most
    max_moves: int
    at_limit: float  # every seat's result there
    result_centre: float
    result_factor: float


class Findings(NamedTuple):
    """What the rules say of new nodes, as in `Status` and `Wins`."""

    moves_made: Integers
    to_play: Integers
    legal: Mask
    returns: Floats
    wins: Mask
    win_returns: Floats


@pasted
def edges_of(tree: BatchedTree, node: Record) -> Records:
    return tree.edges[node.first_edge : node.first_edge + node.edge_count]


@inlined
def is_lost(edge: Record) -> bool:
    return bool(edge.proven and edge.value <= WORST_RESULT)
