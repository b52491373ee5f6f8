"""Spares rules in Python every question that they have already answered in this line of play.

A search comes back to much of the last move's tree. Each state knows the states after it, so that
tree stays in memory for as long as the game may reach it.
"""

from typing import Any

import numpy as np

from azero.core.seeds import Seeds
from azero.game import common
from azero.game.base import Game, Status, Wins
from azero.game.plain.calls import objects
from azero.game.plain.game import PlainGame
from azero.game.spec import Floats, Integers, Mask, States


class _Node:
    __slots__ = "board", "chances", "children", "legal", "returns", "row", "to_play"

    def __init__(self, row: States) -> None:
        self.row = row  # of the plain game
        self.children = dict[int, _Node]()
        self.to_play: int | None = None
        self.legal: Mask | None = None
        self.returns: Floats | None = None
        self.board: Floats | None = None
        self.chances: Floats | None = None


class RememberingGame(Game):
    """Its states are those of the plain game, and a last column for the node."""

    is_compiled = False

    def __init__(self, plain: PlainGame) -> None:
        vars(self).update(vars(plain))
        self._plain = plain

    @property
    def plain(self) -> PlainGame:
        return self._plain

    def initial(self, count: int) -> States:
        return self._rows(list(map(_Node, self._plain.initial(count))))

    def encode(self, state: Any) -> States:
        return self._rows(list(map(_Node, self._plain.encode(state))))

    def _rows(self, nodes: list[_Node]) -> States:
        states = np.empty((len(nodes), self._plain.columns + 1), object)
        if nodes:
            states[:, :-1] = _stacked(nodes)
            states[:, -1] = objects(nodes, len(nodes))
        return states

    def step(self, states: States, actions: Integers) -> States:
        return self._rows(self._children(states[:, -1].tolist(), actions.tolist()))

    def _children(self, nodes: list[_Node], actions: list[int]) -> list[_Node]:
        pairs = list(zip(nodes, actions, strict=True))
        if new := [(node, action) for node, action in pairs if action not in node.children]:
            parents = _stacked([node for node, _ in new])
            after = self._plain.step(parents, np.array([action for _, action in new]))
            for (node, action), row in zip(new, after, strict=True):
                node.children[action] = _Node(row)
        return [node.children[action] for node, action in pairs]

    def status(self, states: States) -> Status:
        nodes = states[:, -1].tolist()
        if not nodes:
            return self._plain.status(states[:, :-1])
        if new := [node for node in nodes if node.to_play is None]:
            rows = _stacked(new)
            to_play, legal, returns = self._plain.status(rows)
            for node, *answers in zip(new, rows, to_play.tolist(), legal, returns, strict=True):
                node.row, node.to_play, node.legal, node.returns = answers
        return Status(
            to_play=np.array([node.to_play for node in nodes], np.int64),
            legal=np.array([node.legal for node in nodes]),
            returns=np.array([node.returns for node in nodes]),
        )

    def observe(self, states: States, to_play: Integers) -> Floats:
        nodes = states[:, -1].tolist()
        if new := [row for row, node in enumerate(nodes) if node.board is None]:
            boards = self._plain.observe(_stacked([nodes[row] for row in new]), to_play[new])
            for row, board in zip(new, boards, strict=True):
                nodes[row].board = board
        boards = np.array([node.board for node in nodes], np.float32)
        return boards.reshape(-1, *self.spec.observation_shape)

    def chances(self, states: States) -> Floats:
        nodes = states[:, -1].tolist()
        if new := [node for node in nodes if node.chances is None]:
            rows = _stacked(new)
            for node, row, own in zip(new, rows, self._plain.chances(rows), strict=True):
                node.row = row
                node.chances = own
        chances = np.zeros((len(nodes), max(len(node.chances) for node in nodes)), np.float32)
        for row, node in zip(chances, nodes, strict=True):
            row[: len(node.chances)] = node.chances
        return chances

    def wins(self, states: States, status: Status) -> Wins:
        return common.wins_by_steps(self, states, status, self._returns)

    def _returns(self, states: States) -> Floats:
        nodes = states[:, -1].tolist()
        if new := [node for node in nodes if node.returns is None]:
            for node, own in zip(new, self._plain.returns(_stacked(new)), strict=True):
                node.returns = own
        return np.array([node.returns for node in nodes])

    def playouts(self, states: States, plies: Integers, seeds: Seeds) -> Floats:
        return self._plain.playouts(states[:, :-1], plies, seeds)

    def moves_made(self, states: States, plies: Integers) -> Integers:
        return self._plain.moves_made(states, plies)


def _stacked(nodes: list[_Node]) -> States:
    return np.concatenate([node.row for node in nodes]).reshape(len(nodes), -1)
