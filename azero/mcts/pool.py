"""The memory of a search: the arrays of its trees, and the game state of each node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.core.jit import inlined, kernel
from azero.core.seeds import Seeds
from azero.game.base import Game
from azero.game.batch import History, PositionBatch
from azero.game.spec import Integers, States
from azero.mcts.tree import EDGE, NODE, NONE, ROOT, BatchedTree, Record, Records


class NodePool:
    def __init__(self, game: Game) -> None:
        values = np.zeros((0, game.spec.players), np.float32)
        self.tree = BatchedTree(np.zeros(0, ROOT), np.zeros(0, NODE), np.zeros(0, EDGE), values)
        self._game = game
        self.states = game.initial(0)
        self.used_nodes = self.used_edges = 0
        self.most_edges_a_tree = 0  # on average, in any search so far

    def plant(self, positions: PositionBatch, seeds: Seeds) -> None:
        """Start a new tree for each position. Its root is not yet expanded."""
        self.used_nodes = self.used_edges = 0
        self._histories = dict(enumerate(positions.histories))  # of the nodes that have no parent
        self._origin = _origin(positions)
        self.reserve(nodes=len(positions))
        self.states[: len(positions)] = positions.states
        self._reset_roots(seeds)
        _plant_all(self.tree, positions.plies)

    def move_root(self, position: PositionBatch, seeds: Seeds) -> bool:
        """Make a later position the root of a lone tree, and return whether the tree has it.

        The root's edges start at no visits, and `select` hands out their children's for free.
        """
        (history,) = position.histories
        earlier = self._histories[0]
        node = 0
        for action in history[len(earlier) :]:
            node = NONE if node == NONE else self._child(node, action)
        if node in (0, NONE) or history[: len(earlier)] != earlier:
            return False
        if _origin(position) is not self._origin:
            return False
        if self._game.wins(position.states, position.status).moves.any():
            return False  # only a new root is sure to know its winning moves
        for array in self.tree.nodes, self.tree.values, self.states:
            array[[0, node]] = array[[node, 0]]
        for parent in node, 0:
            edges = self._edges(parent)
            self.tree.nodes["parent"][edges["child"][edges["child"] != NONE]] = parent
        self.tree.nodes["parent"][[0, node]] = NONE
        edges["visits"][~edges["proven"]] = 0
        self._histories |= {0: history, node: earlier}
        self._reset_roots(seeds)
        return True

    def _reset_roots(self, seeds: Seeds) -> None:
        self.tree = self.tree._replace(roots=np.zeros(len(seeds), ROOT))
        self.tree.roots["seed"] = seeds

    def reserve(self, nodes: int = 0, edges: int | np.integer = 0) -> None:
        """Make room for that many more."""
        tree = self.tree
        nodes = self.used_nodes + nodes
        edges = self.used_edges + edges
        if nodes > len(tree.nodes):
            self.states = enlarged(self.states, nodes)
            self.tree = tree._replace(
                nodes=enlarged(tree.nodes, nodes), values=enlarged(tree.values, nodes)
            )
        if edges > len(tree.edges):
            self.tree = self.tree._replace(edges=enlarged(tree.edges, int(edges)))

    def note_size(self, trees: int) -> None:
        """Call it once that many trees are fully grown."""
        self.most_edges_a_tree = max(self.most_edges_a_tree, self.used_edges // trees)

    def used_states(self) -> States:
        return self.states[: self.used_nodes]

    def history(self, node: int) -> History:
        nodes = self.tree.nodes
        moves = list[int]()
        while nodes["parent"][node] != NONE:
            moves.insert(0, int(self.tree.edges["action"][nodes["edge"][node]]))
            node = nodes["parent"][node]
        return *self._histories[node], *moves

    def principal_variation(self, first: int, root: int = 0) -> History:
        """Return that move at the root, and the best replies up to any roll of chance."""
        moves = [first]
        nodes = self.tree.nodes
        node = self._child(root, first)
        while node != NONE and nodes["mover"][node] >= 0:
            is_leaf = nodes["visits"][node] == 1 or not nodes["edge_count"][node]
            if is_leaf:  # it may be proven by a win in one
                states = self.states[node : node + 1]
                wins = self._game.wins(states, self._game.status(states)).moves[0]
                return (*moves, *np.flatnonzero(wins & nodes["proven"][node])[:1].tolist())
            edges = self._edges(node)
            if nodes["proven"][node]:
                edges = edges[edges["proven"]]
                edges = edges[edges["value"] == edges["value"].max()]
            best = edges[np.argmax(edges["visits"])]
            moves.append(int(best["action"]))
            node = int(best["child"])
        return tuple(moves)

    def edge_after(self, actions: History) -> Record | None:
        """Return the edge of the last of these actions from the first root, if the tree has it."""
        node = 0
        for action in actions[:-1]:
            node = NONE if node == NONE else self._child(node, action)
        edges = () if node == NONE else self._edges(node)
        return next((edge for edge in edges if edge["action"] == actions[-1]), None)

    def _child(self, node: int, action: int) -> int:
        edges = self._edges(node)
        return int(edges["child"][edges["action"] == action].max(initial=NONE))

    def _edges(self, index: int) -> Records:
        node = self.tree.nodes[index]
        return self.tree.edges[node["first_edge"] :][: node["edge_count"]]


@inlined
def plant(tree: BatchedTree, root: int, plies: int) -> None:
    """Make that node the root of a new tree."""
    node = tree.nodes[root]
    node.root = root
    node.parent = NONE
    node.plies = plies
    node.visits = 0
    tree.roots[root].simulations = 0
    tree.roots[root].is_started = False


@kernel
def _plant_all(tree: BatchedTree, plies: Integers) -> None:
    for root in range(len(plies)):
        plant(tree, root, plies[root])


def _origin(positions: PositionBatch) -> Game | None:
    """Equal histories lead to equal states only where this is the same."""
    return positions.game if positions.game.usual else None


def enlarged(array: NDArray[Any], needed: int) -> NDArray[Any]:
    larger = np.empty((2 * needed, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
