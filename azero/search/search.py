"""Searches a batch of positions together: select, step the game, expand, evaluate, learn."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.errors import Stopped
from azero.game.base import CHANCE, Game, Integers, States, Wins
from azero.game.positions import History, Positions, locating
from azero.search import phases
from azero.search.evaluators import Evaluator, Leaves
from azero.search.findings import Findings, Proofs
from azero.search.forest import EDGE, NODE, NONE, TREE, Forest, Policy
from azero.search.settings import SearchSettings
from azero.seeds import Seeds

# These bound the memory of a search, by the number of trees that grow together.
_NODES_AT_ONCE, _EDGES_AT_ONCE, _NUMBERS_IN_A_ROUND = 1 << 16, 1 << 21, 1 << 22
_FIRST_TREES = 16  # which show how many edges a tree of this game takes
_TIMED_SIMS = 32
_MOST_CANDIDATES = 16  # unless they are set


class Search:
    """Owns its trees and its evaluator, so each thread needs its own."""

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        settings: SearchSettings,
        *,
        explore: bool = False,
        proofs: int = 0,
        seconds: float | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self._game, self._evaluator, self._should_stop = game, evaluator, should_stop
        self._settings, self._explore, self._most_proofs = settings, explore, proofs
        self._seconds, self._sims_a_second = seconds, 0.0
        self._policy = self._policy_for(settings.sims)
        values = np.zeros((0, game.spec.players), np.float32)
        self._forest = Forest(np.zeros(0, TREE), np.zeros(0, NODE), np.zeros(0, EDGE), values)
        self._states = game.initial(0)
        self._used_nodes = self._used_edges = self._edges_a_tree = 0

    def __call__(self, positions: Positions, seeds: Seeds) -> Findings:
        """What is found for a position depends on its seed, and not on the rest of the batch."""
        if (positions.status.to_play < 0).any():
            raise ValueError("Cannot search where no player is to move.")
        parts, done = [], 0
        while done < len(positions):
            self._policy = self._policy_in_time(positions, seeds)
            rows = slice(done, done := done + self._trees_at_once())
            with locating(self._game, lambda: self._states[: self._used_nodes], self._history):
                parts.append(self._search(positions[rows], seeds[rows]))
        return Findings.join(parts)

    def _policy_for(self, sims: int) -> Policy:
        settings = self._settings
        candidates = max(2, settings.candidates or min(round(sims**0.5), _MOST_CANDIDATES))
        return Policy(
            gumbel=settings.kind == "gumbel",
            explore=self._explore,
            sims=sims,
            leaves=candidates if settings.kind == "gumbel" else settings.leaves,
            candidates=candidates,
            sampled_moves=settings.sampled_moves,
            value_scale=float(settings.value_scale),
            exploration=float(settings.exploration),
            noise=float(settings.noise),
        )

    def _policy_in_time(self, positions: Positions, seeds: Seeds) -> Policy:
        """Gumbel must know its simulations in advance, so they follow from the speed so far."""
        if not self._seconds:
            return self._policy
        if not self._sims_a_second:
            self._policy = self._policy_for(_TIMED_SIMS)
            for _ in range(2):  # the first loads the kernels
                self._sims_a_second = 0.0
                self._search(positions[:1], seeds[:1])
        sims = math.ceil(self._seconds * self._sims_a_second)
        return self._policy_for(min(sims, self._settings.sims))

    def _trees_at_once(self) -> int:
        spec, policy = self._game.spec, self._policy
        numbers_a_leaf = spec.actions + math.prod(spec.observation_shape)
        limits = (
            _NODES_AT_ONCE // (policy.sims + 1),
            _EDGES_AT_ONCE // self._edges_a_tree if self._edges_a_tree else _FIRST_TREES,
            _NUMBERS_IN_A_ROUND // (numbers_a_leaf * policy.leaves),
        )
        return max(1, min(limits))

    def _search(self, positions: Positions, seeds: Seeds) -> Findings:
        roots, started = len(positions), time.monotonic()
        deadline = started + roots * (self._seconds or math.inf)  # the trees share one core
        self._plant(positions, seeds)
        leaves = np.empty((4, roots * self._policy.leaves), np.int64)
        while True:
            self._reserve(nodes=leaves.shape[1])
            if not (count := phases.select(self._forest, self._policy, self._used_nodes, leaves)):
                break
            self._visit(leaves[:, :count])
            if time.monotonic() > deadline:
                break
        made = roots + int(self._forest.trees["simulations"].sum())
        speed = made / max(1e-6, time.monotonic() - started)
        self._sims_a_second = (speed + (self._sims_a_second or speed)) / 2
        self._edges_a_tree = max(self._edges_a_tree, self._used_edges // roots)
        proofs = Proofs.of(self._forest, self._states[: self._used_nodes], self._most_proofs)
        return Findings.of(self._forest, self._policy, proofs)

    def _plant(self, positions: Positions, seeds: Seeds) -> None:
        self._used_nodes = self._used_edges = 0
        self._histories = positions.histories
        self._reserve(nodes=len(positions))
        trees, roots = np.zeros(len(positions), TREE), self._forest.nodes[: len(positions)]
        trees["seed"] = seeds
        roots["tree"] = np.arange(len(positions))
        roots["parent"], roots["plies"], roots["visits"] = NONE, positions.plies, 0
        self._forest = self._forest._replace(trees=trees)
        self._grow(positions.states, positions.plies, seeds)

    def _visit(self, leaves: Integers) -> None:
        """Make the moves that lead to the leaves, and go on through any chance."""
        while True:
            (parents, actions, plies, seeds), first = leaves, self._used_nodes
            to_play = self._grow(self._game.step(self._states[parents], actions), plies, seeds)
            if not len(rows := np.flatnonzero(to_play == CHANCE)):
                return
            chances, leaves = self._game.chances(self._states[first + rows]), leaves.take(rows, 1)
            self._reserve(nodes=len(rows), edges=np.count_nonzero(chances))
            self._used_edges = phases.roll(
                self._forest, self._used_nodes, self._used_edges, first + rows, chances, leaves
            )

    def _grow(self, states: States, plies: Integers, seeds: Seeds) -> Integers:
        """Expand and evaluate the newest nodes. Returns who is to play in each."""
        if self._should_stop():
            raise Stopped
        game, first = self._game, self._used_nodes
        self._used_nodes += len(states)
        self._states[first : self._used_nodes] = states
        status = game.status(states)
        # The raw policy gets no help. In Python, a look at each move pays only at the root.
        looks_ahead = self._policy.sims and (game.is_compiled or not first)
        wins = game.wins(states, status) if looks_ahead else Wins.none(status)
        self._reserve(edges=np.count_nonzero(status.legal))
        rows = np.empty(len(states), np.int64)
        count, self._used_edges = phases.expand(
            self._forest, first, self._used_edges, game.spec.max_moves, *status, *wins, rows
        )
        if count:
            rows = rows[:count]
            leaves = Leaves(states[rows], status.to_play[rows], plies[rows], seeds[rows])
            if not phases.learn(self._forest, self._policy, first, rows, *self._evaluator(leaves)):
                raise FloatingPointError("The network gave a value that is not finite.")
        return status.to_play

    def _reserve(self, nodes: int = 0, edges: int | np.integer = 0) -> None:
        """Make room for that many more."""
        forest, nodes, edges = self._forest, self._used_nodes + nodes, self._used_edges + edges
        if nodes > len(forest.nodes):
            self._states = _enlarged(self._states, nodes)
            self._forest = forest._replace(
                nodes=_enlarged(forest.nodes, nodes), values=_enlarged(forest.values, nodes)
            )
        if edges > len(forest.edges):
            self._forest = self._forest._replace(edges=_enlarged(forest.edges, int(edges)))

    def _history(self, node: int) -> History:
        nodes, moves = self._forest.nodes, list[int]()
        while nodes["parent"][node] != NONE:
            moves.insert(0, int(self._forest.edges["action"][nodes["edge"][node]]))
            node = nodes["parent"][node]
        return *self._histories[node], *moves


def _enlarged(array: NDArray[Any], needed: int) -> NDArray[Any]:
    larger = np.empty((2 * needed, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
