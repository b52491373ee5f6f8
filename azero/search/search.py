"""Monte Carlo tree search on a batch of positions: select, expand, evaluate and backup."""

import math
import time
from typing import NamedTuple

import numpy as np

from azero.core.limits import MAX_ROLLS
from azero.core.seeds import Seeds
from azero.errors import RulesError, Stopped
from azero.game.base import Game, Wins
from azero.game.batch import PositionBatch, locating, place
from azero.game.error_location import ENDLESS_CHANCE
from azero.game.spec import CHANCE, Floats, Integers, States
from azero.parallel.workers import ShouldStop
from azero.search import phases
from azero.search.evaluators import Evaluator, Leaves
from azero.search.pool import NodePool
from azero.search.result import Proofs, SearchResult
from azero.search.selection import RULES
from azero.search.settings import SearchSettings
from azero.search.tree import SearchParams

# These bound the memory of a search, by the number of trees that grow together.
_NODES_AT_ONCE = 1 << 16
_EDGES_AT_ONCE = 1 << 21
_NUMBERS_IN_A_ROUND = 1 << 22
_TRIAL_SHARE = 0.1  # of the first move's time, which measures the speed
_FIRST_TREES = 16  # which show how many edges a tree of this game takes
_MOST_FORCED_MOVES = 16  # that one simulation follows


class NewNodes(NamedTuple):
    """Nodes that are about to be expanded."""

    states: States
    plies: Integers
    seeds: Seeds


class Search:
    """A search owns its trees and its evaluator, so each thread needs its own.

    Self-play sets `explore`, and may keep up to `proofs` proven positions from each tree. With
    `seconds` for a move, `settings.sims` is only the most, and `short` has the settings for a move
    that gets fewer than `puct_from` simulations. With `single_game`, positions come one at a time:
    it fills batches from one tree, and keeps that tree for the next move. With `extensions`, a
    simulation goes on through forced moves, so that an exchange is judged once it is over.
    """

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        settings: SearchSettings,
        should_stop: ShouldStop = lambda: False,
        *,
        explore: bool = False,
        proofs: int = 0,
        seconds: float | None = None,
        single_game: bool = False,
        extensions: bool = True,
        short: SearchSettings | None = None,
    ) -> None:
        self._game = game
        self._evaluator = evaluator
        self._should_stop = should_stop
        self._settings = settings
        self._most_proofs = proofs
        self._most_forced_moves = _MOST_FORCED_MOVES if extensions else 0
        self.seconds = seconds  # a clock may change it from move to move
        self.pool = NodePool(game)
        self._edges_a_tree = 0
        self._may_keep_tree = False
        self._scale = None if settings.scale == (0, 1) else settings.scale
        self._long = settings
        self._short = short or settings
        self._sims_a_second: float | None = None  # as last measured against the clock
        self._params = _params(settings, settings.sims, explore, single_game)

    @property
    def temperature(self) -> float:
        """That of the priors in the last search."""
        return float(self._settings.temperature) if self._settings.sims else 1.0

    def __call__(self, positions: PositionBatch, seeds: Seeds) -> SearchResult:
        """A position's result depends on its seed, and not on the rest of the batch."""
        if (positions.status.to_play < 0).any():
            raise ValueError("Cannot search where no player is to move.")
        parts = []
        done = 0
        while done < len(positions):
            rows = slice(done, done + self._trees_at_once())
            done = rows.stop
            with locating(positions.game, self.pool.used_states, self.pool.history):
                search = self._timed_search if self.seconds else self._search
                parts.append(search(positions[rows], seeds[rows]))
        return SearchResult.join(parts)

    def _timed_search(self, positions: PositionBatch, seeds: Seeds) -> SearchResult:
        """Search by the rule that suits the simulations for which there is time."""
        assert self.seconds
        seconds = self.seconds
        if self._sims_a_second is None and self._short != self._long:
            self._use(self._short, self._long.puct_from)
            self._search(positions, seeds, _TRIAL_SHARE * seconds)
            seconds -= _TRIAL_SHARE * seconds
        expected = seconds * self._sims_a_second if self._sims_a_second else self._long.sims
        sims = min(self._long.sims, max(1, int(expected)))
        self._use(self._short if sims < self._long.puct_from else self._long, sims)
        return self._search(positions, seeds, seconds)

    def _use(self, settings: SearchSettings, sims: int) -> None:
        self._may_keep_tree &= settings is self._settings  # the priors have its temperature
        self._settings = settings
        self._params = _params(settings, sims, self._params.explore, self._params.single_game)

    def _search(
        self, positions: PositionBatch, seeds: Seeds, seconds: float | None = None
    ) -> SearchResult:
        pool = self.pool
        self._started = time.perf_counter()
        self._seconds = seconds
        new = self._start(positions, seeds)
        while new:
            nodes, leaves = self._grow(new)
            if len(nodes):
                logits, values = self._evaluator(leaves)
                self._back_up(nodes, logits, values)
            new = self._select()
        self._may_keep_tree = self._params.single_game
        self._edges_a_tree = max(self._edges_a_tree, pool.used_edges // len(positions))
        proofs = Proofs.of(pool.tree, pool.used_states(), self._most_proofs)
        return SearchResult.of(pool.tree, self._params, proofs)

    def _start(self, positions: PositionBatch, seeds: Seeds) -> NewNodes | None:
        """Return the roots, or the first leaves of a tree that is kept."""
        pool = self.pool
        may_keep = self._may_keep_tree
        self._may_keep_tree = False  # until this search has finished
        has_room = pool.used_nodes < _NODES_AT_ONCE and pool.used_edges < _EDGES_AT_ONCE
        if may_keep and has_room and pool.move_root(positions, seeds):
            return self._select()
        pool.plant(positions, seeds)
        return NewNodes(states=positions.states, plies=positions.plies, seeds=seeds)

    def _select(self) -> NewNodes | None:
        """Choose the next leaves of every tree, or return None when the search is over."""
        pool = self.pool
        if self._seconds and (made := pool.tree.roots["simulations"].max()):
            spent = (time.perf_counter() - self._started) / len(pool.tree.roots)
            self._sims_a_second = float(made / max(spent, 1e-9))
            sims = min(self._settings.sims, math.ceil(self._seconds * self._sims_a_second))
            self._params = self._params._replace(sims=sims)
        table = np.empty((4, len(pool.tree.roots) * self._params.leaves + phases.EXTRA), np.int64)
        pool.reserve(nodes=table.shape[1])
        count = phases.select(pool.tree, self._params, pool.used_nodes, table)
        return self._step(table[:, :count]) if count else None

    def _grow(self, new: NewNodes) -> tuple[Integers, Leaves]:
        """Add the nodes, and any rolls and forced moves after them. Return those to evaluate."""
        pool = self.pool
        waiting = []
        waiting_seeds = []
        for depth in range(self._most_forced_moves + MAX_ROLLS + 1):
            nodes = pool.used_nodes + np.arange(len(new.states))
            fates = self._expand(new, may_extend=depth < self._most_forced_moves)
            is_evaluated = fates == phases.EVALUATED
            waiting.append(nodes[is_evaluated])
            waiting_seeds.append(new.seeds[is_evaluated])
            (rows,) = (fates == phases.EXTENDED).nonzero()
            if not len(rows):
                nodes = np.concatenate(waiting)
                return nodes, self._leaves(nodes, np.concatenate(waiting_seeds))
            new = self._extend(nodes[rows], new.seeds[rows])
        first_roll = nodes[rows[0]]
        while pool.tree.nodes["mover"][parent := pool.tree.nodes["parent"][first_roll]] == CHANCE:
            first_roll = parent
        raise RulesError("to_play", ENDLESS_CHANCE, place(self._game, pool.history(first_roll)))

    def _extend(self, nodes: Integers, seeds: Seeds) -> NewNodes:
        pool = self.pool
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
        states = self._game.step(self.pool.states.take(parents, axis=0), actions)
        return NewNodes(states=states, plies=plies, seeds=seeds)

    def _expand(self, new: NewNodes, may_extend: bool) -> Integers:
        """Add the nodes, and return the fate of each."""
        if self._should_stop():
            raise Stopped
        game = self._game
        pool = self.pool
        first = pool.used_nodes
        pool.used_nodes += len(new.states)
        states = pool.states[first : pool.used_nodes]  # where the rules may note what they find
        states[:] = new.states
        status = game.status(states)
        # The raw policy gets no help, and rules in Python are too slow for it below the root.
        looks_ahead = self._settings.sims and (not first or game.is_compiled)
        wins = game.wins(states, status) if looks_ahead else Wins.none(status)
        moves_made = game.moves_made(states, new.plies)
        if moves_made.max() >= game.spec.max_moves:
            for row in np.flatnonzero((moves_made >= game.spec.max_moves) & (status.to_play >= 0)):
                status.returns[row] = game.results.at_limit
        if self._scale:
            status = status._replace(returns=self._scale.to_values(status.returns))
            wins = wins._replace(returns=self._scale.to_values(wins.returns))
        pool.reserve(edges=np.count_nonzero(status.legal))
        fates = np.empty(len(states), np.int64)
        pool.used_edges = phases.expand(
            pool.tree,
            first,
            pool.used_edges,
            game.spec.max_moves,
            moves_made,
            to_play=status.to_play,
            legal=status.legal,
            returns=status.returns,
            wins=wins.moves,
            win_returns=wins.returns,
            may_extend=may_extend,
            fates=fates,
        )
        return fates

    def _leaves(self, nodes: Integers, seeds: Seeds) -> Leaves:
        pool = self.pool
        return Leaves(
            states=pool.states.take(nodes, axis=0),
            to_play=pool.tree.nodes["mover"][nodes].astype(np.int64),
            plies=pool.tree.nodes["plies"][nodes].astype(np.int64),
            seeds=seeds,
        )

    def _back_up(self, nodes: Integers, logits: Floats, values: Floats) -> None:
        if not phases.backup(self.pool.tree, nodes, logits, values, self.temperature):
            raise FloatingPointError("The network gave a value that is not finite.")

    def _trees_at_once(self) -> int:
        spec = self._game.spec
        params = self._params
        numbers_a_leaf = spec.actions + math.prod(spec.observation_shape)
        limits = (
            _NODES_AT_ONCE // (params.sims + 1),
            _EDGES_AT_ONCE // self._edges_a_tree if self._edges_a_tree else _FIRST_TREES,
            _NUMBERS_IN_A_ROUND // (numbers_a_leaf * params.leaves),
        )
        return max(1, min(limits))


def _params(settings: SearchSettings, sims: int, explore: bool, single_game: bool) -> SearchParams:
    candidates = settings.candidates_for(sims)
    return SearchParams(
        rule=RULES.index(settings.kind),
        explore=explore,
        sims=sims,
        leaves=candidates if settings.kind == "gumbel" else settings.leaves,
        candidates=candidates,
        sampled_moves=settings.sampled_moves,
        value_scale=float(settings.value_scale),
        exploration=float(settings.exploration),
        noise=float(settings.noise),
        single_game=single_game,
    )
