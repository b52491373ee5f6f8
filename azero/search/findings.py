"""What a finished search answers, read from its forest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azero.game.base import Floats, Integers, States
from azero.search.conclusion import conclude, conclude_proofs
from azero.search.forest import NONE, Forest, Policy, Records


class Proofs(NamedTuple):
    """Positions below the roots whose results were proven on the way. They are exact examples."""

    roots: Integers  # [N]: the row of the position that was searched
    states: States
    to_play: Integers
    values: Floats  # [N, P]
    move_counts: Integers  # [N]: how many of the rows below belong to each
    moves: Integers
    policy: Floats

    @classmethod
    def of(cls, forest: Forest, states: States, most: int) -> "Proofs":
        """From each tree, those that took the most visits. `states` are of the nodes in use."""
        nodes = forest.nodes[: len(states) if most else 0]
        is_inner = (nodes["visits"] > 1) & (nodes["parent"] != NONE) & (nodes["mover"] >= 0)
        found = np.flatnonzero(nodes["proven"] & is_inner)
        found = found[np.lexsort((-nodes["visits"][found], nodes["tree"][found]))]
        trees = nodes["tree"][found]
        found = found[np.arange(len(found)) - np.searchsorted(trees, trees) < most]
        roots, to_play, counts = (
            nodes[field][found].astype(np.int64) for field in ("tree", "mover", "edge_count")
        )
        moves, policy = np.empty(counts.sum(), np.int64), np.empty(counts.sum(), np.float32)
        conclude_proofs(forest, found, moves, policy)
        return cls(roots, states[found], to_play, forest.values[found], counts, moves, policy)


class Findings(NamedTuple):
    actions: Integers  # [B]: the move to play
    values: Floats  # [B, P], under best play
    played_values: Floats  # after the move to play, which in self-play need not be the best
    move_counts: Integers  # [B]: how many of the rows below belong to each position
    edges: Records  # one for each legal move, with its action, prior, visits and value
    policy: Floats  # for each of those edges: the training target
    simulations: Integers  # [B]: fewer than allowed where the result was proven
    proofs: Proofs

    @classmethod
    def of(cls, forest: Forest, policy: Policy, proofs: Proofs) -> "Findings":
        roots = len(forest.trees)
        counts = forest.nodes["edge_count"][:roots].astype(np.int64)
        actions = np.empty(roots, np.int64)
        values = np.empty((2, roots, forest.values.shape[1]), np.float32)
        edges, targets = forest.edges[: counts.sum()].copy(), np.empty(counts.sum(), np.float32)
        conclude(forest, policy, actions, values, targets)
        simulations = forest.trees["simulations"].astype(np.int64)
        return cls(actions, values[0], values[1], counts, edges, targets, simulations, proofs)

    @classmethod
    def join(cls, parts: Sequence["Findings"]) -> "Findings":
        if len(parts) == 1:
            return parts[0]
        *columns, proofs = zip(*parts, strict=True)
        firsts = np.cumsum([0, *(len(part.actions) for part in parts[:-1])])
        moved = (p._replace(roots=p.roots + first) for p, first in zip(proofs, firsts, strict=True))
        joined = Proofs(*map(np.concatenate, zip(*moved, strict=True)))
        return cls._make([*map(np.concatenate, columns), joined])
