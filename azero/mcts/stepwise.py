"""Drives the phases of a search from Python, for any rules and any evaluator."""

from typing import NamedTuple

import numpy as np

from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds
from azero.errors import RulesError
from azero.game.base import Game, Wins
from azero.game.batch import place
from azero.game.error_location import ENDLESS_CHANCE
from azero.game.spec import CHANCE, Integers, States
from azero.mcts import phases
from azero.mcts.evaluators import Evaluator, Leaves
from azero.mcts.pool import NodePool
from azero.mcts.tree import Findings, SearchParams


class NewNodes(NamedTuple):
    """Nodes that are about to be expanded."""

    states: States
    plies: Integers
    seeds: Seeds


class StepwiseDriver:
    def __init__(self, game: Game, evaluator: Evaluator, pool: NodePool) -> None:
        self._game = game
        self._evaluator = evaluator
        self._pool = pool

    def advance(self, params: SearchParams, _seconds: float) -> bool:
        """Make one round of simulations, or return False if the search is over."""
        pool = self._pool
        new = self._select(params) if pool.used_nodes else self._roots()
        if not new:
            return False
        nodes, seeds = self._grow(new, params)
        if len(nodes):
            logits, values = self._evaluator(self._leaves(nodes, seeds))
            if not phases.backup(pool.tree, params, nodes, logits, values):
                raise FloatingPointError("The network gave a value that is not finite.")
        return True

    def _roots(self) -> NewNodes:
        tree = self._pool.tree
        count = len(tree.roots)
        return NewNodes(
            states=self._pool.states[:count],
            plies=tree.nodes["plies"][:count].astype(np.int64),
            seeds=tree.roots["seed"].copy(),
        )

    def _select(self, params: SearchParams) -> NewNodes | None:
        pool = self._pool
        table = np.empty((4, len(pool.tree.roots) * params.leaves + phases.EXTRA), np.int64)
        pool.reserve(nodes=table.shape[1])
        count = phases.select(pool.tree, params, pool.used_nodes, table)
        return self._step(table[:, :count]) if count else None

    def _grow(self, new: NewNodes, params: SearchParams) -> tuple[Integers, Seeds]:
        """Add the nodes, and any rolls and forced moves after them. Return those to evaluate."""
        pool = self._pool
        waiting = []
        waiting_seeds = []
        for depth in range(params.forced_moves + MAX_ROLLS + 1):
            nodes = pool.used_nodes + np.arange(len(new.states))
            fates = self._expand(new, params, depth)
            is_evaluated = fates == phases.EVALUATED
            waiting.append(nodes[is_evaluated])
            waiting_seeds.append(new.seeds[is_evaluated])
            (rows,) = (fates == phases.EXTENDED).nonzero()
            if not len(rows):
                return np.concatenate(waiting), np.concatenate(waiting_seeds)
            new = self._extend(nodes[rows], new.seeds[rows])
        first_roll = nodes[rows[0]]
        while pool.tree.nodes["mover"][parent := pool.tree.nodes["parent"][first_roll]] == CHANCE:
            first_roll = parent
        raise RulesError("to_play", ENDLESS_CHANCE, place(self._game, pool.history(first_roll)))

    def _extend(self, nodes: Integers, seeds: Seeds) -> NewNodes:
        pool = self._pool
        pool.reserve(nodes=len(nodes))
        if len(rolling := nodes[pool.tree.nodes["mover"][nodes] == CHANCE]):
            states = pool.states[rolling]
            chances = self._game.chances(states)
            pool.states[rolling] = states  # which may now know their outcomes
            pool.reserve(edges=np.count_nonzero(chances))
            pool.used_edges = phases.add_outcomes(pool.tree, pool.used_edges, rolling, chances)
        table = np.empty((4, len(nodes)), np.int64)
        table[phases.SEED] = seeds
        phases.extend(pool.tree, pool.used_nodes, nodes, table)
        return self._step(table)

    def _step(self, table: Integers) -> NewNodes:
        parents, actions, plies, seeds = table
        states = self._game.step(self._pool.states.take(parents, axis=0), actions)
        return NewNodes(states=states, plies=plies, seeds=seeds)

    def _expand(self, new: NewNodes, params: SearchParams, depth: int) -> Integers:
        """Add the nodes, and return the fate of each."""
        game = self._game
        pool = self._pool
        first = pool.used_nodes
        pool.used_nodes += len(new.states)
        states = pool.states[first : pool.used_nodes]  # where the rules may note what they find
        states[:] = new.states
        status = game.status(states)
        # Below the root, rules in Python are too slow for it.
        looks_ahead = params.looks_ahead and (not first or game.is_compiled)
        wins = game.wins(states, status) if looks_ahead else Wins.none(status)
        found = Findings(
            moves_made=game.moves_made(states, new.plies),
            to_play=status.to_play,
            legal=status.legal,
            returns=status.returns,
            wins=wins.moves,
            win_returns=wins.returns,
        )
        if found.moves_made.max() >= params.max_moves:  # only then, as it may take random games
            params = params._replace(at_limit=game.results.at_limit)
        pool.reserve(edges=np.count_nonzero(status.legal))
        fates = np.empty(len(states), np.int64)
        pool.used_edges = phases.expand(
            pool.tree, params, first, pool.used_edges, found, depth, fates
        )
        return fates

    def _leaves(self, nodes: Integers, seeds: Seeds) -> Leaves:
        pool = self._pool
        return Leaves(
            states=pool.states.take(nodes, axis=0),
            to_play=pool.tree.nodes["mover"][nodes].astype(np.int64),
            plies=pool.tree.nodes["plies"][nodes].astype(np.int64),
            seeds=seeds,
        )
