"""Keeps the part of a tree that the game has moved into."""

import numpy as np

from azero.game.base import Integers
from azero.search.forest import NONE, Forest


def subtree(forest: Forest, used_nodes: int, root: int) -> tuple[Integers, int]:
    """In a forest of one tree, move that node and all below it to the front.

    Returns the numbers that those nodes had, and how many edges they use.
    """
    ancestors = forest.nodes["parent"][:used_nodes].copy()
    ancestors[[0, root]] = 0, root
    while not np.array_equal(higher := ancestors[ancestors], ancestors):
        ancestors = higher
    kept = np.flatnonzero(ancestors == root)  # the root is first, since it is the oldest
    renumbered = np.full(used_nodes + 1, NONE)  # its last entry is for NONE
    renumbered[kept] = np.arange(len(kept))

    nodes = forest.nodes[kept]
    counts = nodes["edge_count"]
    shifts = nodes["first_edge"] - (np.cumsum(counts) - counts)
    edges = forest.edges[np.repeat(shifts, counts) + np.arange(counts.sum())]
    edges["child"] = renumbered[edges["child"]]
    for link in ("parent", "fallback"):
        nodes[link] = renumbered[nodes[link]]
    nodes["first_edge"] -= shifts
    nodes["edge"][1:] -= shifts[nodes["parent"][1:]]

    forest.nodes[: len(kept)], forest.values[: len(kept)] = nodes, forest.values[kept]
    forest.edges[: len(edges)] = edges
    return kept, len(edges)
