"""The search of one game, while someone waits for it."""

import math

import numpy as np
from msgspec.structs import replace

from azero.game.base import Game
from azero.game.positions import History, Positions
from azero.search.evaluators import Evaluator
from azero.search.findings import Findings
from azero.search.forest import NONE, Policy, Records
from azero.search.search import Search
from azero.search.settings import SearchSettings
from azero.search.subtree import subtree
from azero.seeds import Seeds

_FEWEST_SIMS = 200  # a shorter search is quick anyway, and Gumbel is better at it
_MOST_LEAVES = 16
_EXPLORATION = 0.8  # a network that Gumbel taught has sharp priors and good values


def for_one_game(settings: SearchSettings) -> SearchSettings:
    """Gumbel ends with two leaves in a batch and must know its budget. PUCT has neither limit."""
    if settings.sims < _FEWEST_SIMS:
        return settings
    leaves = min(_MOST_LEAVES, math.ceil(math.sqrt(settings.sims) / 2))
    exploration = _EXPLORATION if settings.kind == "gumbel" else settings.exploration
    return replace(settings, kind="puct", leaves=leaves, exploration=exploration)


class SingleSearch(Search):
    """Takes a batch of one. Where the last tree reaches it, PUCT goes on with that part.

    The visits that are kept count as simulations, so they save time and never pile up.
    """

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        settings: SearchSettings,
        seconds: float | None = None,
    ) -> None:
        super().__init__(game, evaluator, settings, seconds=seconds)
        self._root: History | None = None  # of the last tree, unless its search was cut off

    def __call__(self, positions: Positions, seeds: Seeds) -> Findings:
        found = super().__call__(positions, seeds)
        self._root = positions.histories[0]
        return found

    def best_line(self, first: int) -> History:
        """That move, and those that the last search expects after it, up to a roll of chance."""
        line, nodes = [first], self._forest.nodes
        node = self._child(0, first)
        while node != NONE and nodes["mover"][node] >= 0:
            if nodes["visits"][node] == 1:  # a leaf, which may be proven by a win in one
                states = self._states[node : node + 1]
                wins = self._game.wins(states, self._game.status(states)).moves[0]
                return (*line, *np.flatnonzero(wins & nodes["proven"][node])[:1].tolist())
            edges = self._edges(node)
            if nodes["proven"][node]:
                edges = edges[edges["proven"]]
                edges = edges[edges["value"] == edges["value"].max()]
            best = edges[np.argmax(edges["visits"])]
            line.append(int(best["action"]))
            node = int(best["child"])
        return tuple(line)

    def _policy_in_time(self, positions: Positions, seeds: Seeds) -> Policy:
        """The deadline alone ends it."""
        return self._policy

    def _plant(self, positions: Positions, seeds: Seeds) -> None:
        node, self._root = self._node_at(positions), None
        if node == NONE:
            super()._plant(positions, seeds)
            return
        kept, self._used_edges = subtree(self._forest, self._used_nodes, node)
        self._states[: len(kept)], self._used_nodes = self._states[kept], len(kept)
        self._histories, trees = positions.histories, self._forest.trees
        trees["seed"], trees["simulations"] = seeds, self._forest.nodes["visits"][0] - 1

    def _node_at(self, position: Positions) -> int:
        (history,), root = position.histories, self._root
        if root is None or self._policy.gumbel or history[: len(root)] != root:
            return NONE
        if self._game.wins(position.states, position.status).moves.any():
            return NONE  # only a new root is sure to know its winning moves
        node = 0
        for action in history[len(root) :]:
            node = NONE if node == NONE else self._child(node, action)
        return node

    def _child(self, node: int, action: int) -> int:
        edges = self._edges(node)
        return int(edges["child"][edges["action"] == action].max(initial=NONE))

    def _edges(self, index: int) -> Records:
        node = self._forest.nodes[index]
        return self._forest.edges[node["first_edge"] :][: node["edge_count"]]
