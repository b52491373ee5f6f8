"""Searches a batch of positions together: select, step the game, expand, evaluate, learn."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from azero.game.base import Floats, Game, Integers, States, Wins
from azero.game.positions import Positions
from azero.search import phases
from azero.search.conclusion import conclude
from azero.search.evaluators import Evaluator, Leaves
from azero.search.forest import EDGE, NODE, NONE, TREE, Forest, Policy, Records
from azero.search.settings import SearchSettings
from azero.seeds import Seeds

_NODES_AT_ONCE = 1 << 16  # bounds the memory of a deep search


class Stopped(Exception):  # noqa: N818
    """The caller's time ran out, or it was interrupted."""


class Findings(NamedTuple):
    actions: Integers  # [B]: the move to play
    values: Floats  # [B, P]
    move_counts: Integers  # [B]: how many of the rows below belong to each position
    edges: Records  # one for each legal move, with its action, prior, visits and value
    policy: Floats  # for each of those edges: the training target
    simulations: Integers  # [B]: fewer than allowed where the result was proven


class Search:
    """Owns its trees and its evaluator, so each thread needs its own."""

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        settings: SearchSettings,
        *,
        explore: bool = False,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self._game, self._evaluator, self._should_stop = game, evaluator, should_stop
        self._policy = Policy(
            gumbel=settings.kind == "gumbel",
            explore=explore,
            sims=settings.sims,
            leaves=settings.candidates if settings.kind == "gumbel" else settings.leaves,
            candidates=settings.candidates,
            sampled_moves=settings.sampled_moves,
            value_scale=float(settings.value_scale),
            exploration=float(settings.exploration),
            noise=float(settings.noise),
        )
        self._forest = self._new_forest(0)
        self._states = game.initial(0)
        self._used_edges = 0

    def __call__(self, positions: Positions, seeds: Seeds) -> Findings:
        """What is found for a position depends on its seed, and not on the rest of the batch."""
        if not positions.live.all():
            raise ValueError("Cannot search a game that is over.")
        size = max(1, _NODES_AT_ONCE // (self._policy.sims + 1))
        parts = [
            self._search(positions[first : first + size], seeds[first : first + size])
            for first in range(0, len(positions), size)
        ]
        return (
            parts[0]
            if len(parts) == 1
            else Findings(*map(np.concatenate, zip(*parts, strict=True)))
        )

    def _search(self, positions: Positions, seeds: Seeds) -> Findings:
        roots = len(positions)
        self._plant(positions, seeds)
        self._grow(0, positions.states, positions.plies, seeds)
        root_edges, used_nodes = self._used_edges, roots
        leaves = np.empty((4, roots * self._policy.leaves), np.int64)
        while count := phases.select(self._forest, self._policy, used_nodes, leaves):
            parents, actions, plies, leaf_seeds = leaves[:, :count]
            states = self._game.step(self._states[parents], actions)
            self._grow(used_nodes, states, plies, leaf_seeds)
            used_nodes += count
        forest = self._forest
        findings = Findings(
            actions=np.empty(roots, np.int64),
            values=np.empty_like(forest.values[:roots]),
            move_counts=forest.nodes["edge_count"][:roots].astype(np.int64),
            edges=forest.edges[:root_edges].copy(),
            policy=np.empty(root_edges, np.float32),
            simulations=forest.trees["simulations"].astype(np.int64),
        )
        conclude(forest, self._policy, findings.actions, findings.values, findings.policy)
        return findings

    def _new_forest(self, nodes: int) -> Forest:
        values = np.zeros((nodes, self._game.spec.players), np.float32)
        return Forest(np.zeros(0, TREE), np.zeros(nodes, NODE), np.zeros(0, EDGE), values)

    def _plant(self, positions: Positions, seeds: Seeds) -> None:
        nodes = len(positions) * (self._policy.sims + 1)
        if nodes > len(self._states):
            self._forest = self._new_forest(nodes)
            self._states = np.empty((nodes, *positions.states.shape[1:]), positions.states.dtype)
        trees, roots = np.zeros(len(positions), TREE), self._forest.nodes[: len(positions)]
        trees["seed"] = seeds
        roots["parent"], roots["plies"], roots["visits"] = NONE, positions.plies, 0
        self._forest, self._used_edges = self._forest._replace(trees=trees), 0

    def _grow(self, first: int, states: States, plies: Integers, seeds: Seeds) -> None:
        """Expand and evaluate the leaves, which are the nodes from `first` on."""
        if self._should_stop():
            raise Stopped
        game = self._game
        self._states[first : first + len(states)] = states
        status = game.status(states)
        if self._policy.sims:
            wins = game.wins(states, status)
        else:  # the raw policy gets no help
            wins = Wins(np.zeros_like(status.legal), np.zeros_like(status.returns))
        self._reserve_edges(np.count_nonzero(status.legal))
        rows = np.empty(len(states), np.int64)
        count, self._used_edges = phases.expand(
            self._forest, first, self._used_edges, game.spec.max_moves, *status, *wins, rows
        )
        if count:
            rows = rows[:count]
            leaves = Leaves(states[rows], status.to_play[rows], plies[rows], seeds[rows])
            if not phases.learn(self._forest, self._policy, first, rows, *self._evaluator(leaves)):
                raise FloatingPointError("The network gave a value that is not finite.")

    def _reserve_edges(self, count: int | np.integer) -> None:
        old = self._forest.edges
        if self._used_edges + count > len(old):
            new = np.empty(2 * (self._used_edges + count), EDGE)
            new[: self._used_edges] = old[: self._used_edges]
            self._forest = self._forest._replace(edges=new)
