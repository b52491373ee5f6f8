"""Monte Carlo tree search on a batch of positions: select, expand, evaluate and backup."""

import math
import time
from collections.abc import Iterator

from azero.core.seeds import Seeds
from azero.errors import Stopped
from azero.game.base import Game
from azero.game.batch import PositionBatch, locating
from azero.game.compiled.game import suppress_faults
from azero.mcts.evaluators import Evaluator
from azero.mcts.fused import FusedDriver, fused_driver
from azero.mcts.pool import NodePool
from azero.mcts.result import Proofs, SearchResult
from azero.mcts.selection import RULES
from azero.mcts.settings import SearchSettings
from azero.mcts.stepwise import StepwiseDriver
from azero.mcts.tree import SearchParams
from azero.parallel.workers import ShouldStop

# These bound the memory of a search, by the number of trees that grow together.
_NODES_AT_ONCE = 1 << 16
_EDGES_AT_ONCE = 1 << 21
_NUMBERS_IN_A_ROUND = 1 << 22
_SEARCHES_KEPT = 16  # the nodes of earlier moves are freed only with the whole tree
_TRIAL_SHARE = 0.1  # of the first move's time, which measures the speed
_FIRST_TREES = 16  # which show how many edges a tree of this game takes
_MOST_FORCED_MOVES = 16  # that one simulation follows
# For so long, a kernel may run before the clock is read and a stop is heeded.
_LONGEST_STRETCH = 0.05  # seconds
_STRETCH_SHARE = 0.05  # of a move's time


class Search:
    """A search owns its trees and its evaluator, so each thread needs its own.

    Self-play sets `explore`, and may keep up to `proofs` proven positions from each tree. It leaves
    `skipped_share` of the positions that look decided to the policy. With `haste`, the last of the
    evaluator's values measures the moves left, and a winner cuts it.

    With `seconds` for a move, `settings.sims` is only the most, and `short` has the settings for a
    move that gets fewer than `puct_from` simulations. With `single_game`, positions come one at a
    time: it fills batches from one tree, and keeps that tree for the next move. With `extensions`,
    a simulation goes on through forced moves, so that an exchange is judged once it is over.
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
        skipped_share: float = 0.0,
        haste: float = 0.0,
        seconds: float | None = None,
        single_game: bool = False,
        extensions: bool = True,
        short: SearchSettings | None = None,
    ) -> None:
        self._game = game
        self.should_stop = should_stop
        self._settings = settings
        self.most_proofs = proofs if settings.solver else 0
        self._most_forced_moves = _MOST_FORCED_MOVES if extensions and settings.solver else 0
        self.seconds = seconds  # a clock may change it from move to move
        self.pool = NodePool(game)
        self._stepwise = StepwiseDriver(game, evaluator, self.pool)
        self.fused = fused_driver(game, evaluator, self.pool)
        self._may_keep_tree = False
        self._explore = explore
        self._skipped_share = skipped_share
        self._haste = haste
        self._is_single_game = single_game
        self._long = settings
        self._short = short or settings
        self._sims_a_second: float | None = None  # as last measured against the clock
        self.params = self._params_for(settings.sims)

    @property
    def temperature(self) -> float:
        """That of the priors in the last search."""
        return float(self._settings.temperature) if self._settings.sims else 1.0

    def __call__(self, positions: PositionBatch, seeds: Seeds) -> SearchResult:
        """A position's result depends on its seed, and not on the rest of the batch."""
        return SearchResult.join([found for _, found in self.in_parts(positions, seeds)])

    def in_parts(
        self, positions: PositionBatch, seeds: Seeds
    ) -> Iterator[tuple[PositionBatch, SearchResult]]:
        """Yield some of the positions at a time, with their results. `pool` has their trees."""
        if (positions.status.to_play < 0).any():
            raise ValueError("Cannot search where no player is to move.")
        done = 0
        while done < len(positions):
            rows = slice(done, done + self.trees_at_once())
            done = rows.stop
            part = positions if rows.start == 0 and done >= len(positions) else positions[rows]
            with locating(positions.game, self.pool.used_states, self.pool.history):
                search = self._timed_search if self.seconds else self._search
                found = search(part, seeds[rows])
            yield part, found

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
        self.params = self._params_for(sims)

    def _search(
        self, positions: PositionBatch, seeds: Seeds, seconds: float | None = None
    ) -> SearchResult:
        pool = self.pool
        started = time.perf_counter()
        self._start(positions, seeds)
        if not self._simulate_in_kernel(positions, seeds, started, seconds):
            self._simulate(self._stepwise, started, seconds)
        self._may_keep_tree = self.params.single_game
        pool.note_size(len(positions))
        most = self.most_proofs
        proofs = Proofs.of(pool.tree, pool.used_states(), most) if most else None
        return SearchResult.of(pool.tree, self.params, proofs)

    def _start(self, positions: PositionBatch, seeds: Seeds) -> None:
        """Keep the last tree if it has the position, or else plant new ones."""
        pool = self.pool
        may_keep = self._may_keep_tree
        self._may_keep_tree = False  # until this search has finished
        most_nodes = min(_NODES_AT_ONCE, _SEARCHES_KEPT * self.params.sims)
        has_room = pool.used_nodes < most_nodes and pool.used_edges < _EDGES_AT_ONCE
        if not (may_keep and has_room and pool.move_root(positions, seeds)):
            pool.plant(positions, seeds)

    def _simulate_in_kernel(
        self, positions: PositionBatch, seeds: Seeds, started: float, seconds: float | None
    ) -> bool:
        """Return whether that has worked. If not, the trees are ready for another driver."""
        if not self.fused:
            return False
        with suppress_faults():
            self._simulate(self.fused, started, seconds)
            return True
        self.pool.plant(positions, seeds)
        return False

    def _simulate(
        self, driver: FusedDriver | StepwiseDriver, started: float, seconds: float | None
    ) -> None:
        """Against the clock, the number of simulations follows the speed so far."""
        roots = self.pool.tree.roots
        stretch = min(_LONGEST_STRETCH, _STRETCH_SHARE * (seconds or math.inf))
        goes_on = True
        while goes_on:
            if self.should_stop():
                raise Stopped
            goes_on = driver.advance(self.params, stretch)
            if seconds and (made := roots["simulations"].max()):
                spent = (time.perf_counter() - started) / len(roots)
                self._sims_a_second = float(made / max(spent, 1e-9))
                sims = min(self._settings.sims, math.ceil(seconds * self._sims_a_second))
                self.params = self.params._replace(sims=sims)

    def _params_for(self, sims: int) -> SearchParams:
        settings = self._settings
        candidates = settings.candidates_for(sims)
        return SearchParams(
            rule=RULES.index(settings.kind),
            explore=self._explore,
            skipped_share=float(self._skipped_share),
            sims=sims,
            solver=settings.solver,
            looks_ahead=settings.solver and sims > 0,  # the raw policy gets no help
            leaves=candidates if settings.kind == "gumbel" else settings.leaves,
            candidates=candidates,
            sampled_moves=settings.sampled_moves,
            value_scale=float(settings.value_scale),
            exploration=float(settings.exploration),
            noise=float(settings.noise),
            dirichlet_alpha=float(settings.dirichlet_alpha),
            single_game=self._is_single_game,
            haste=self._haste,
            temperature=self.temperature,
            forced_moves=self._most_forced_moves,
            max_moves=self._game.spec.max_moves,
            at_limit=0.0,  # which the drivers fill in
            result_centre=float(settings.result_centre),
            result_factor=float(settings.result_factor),
        )

    def trees_at_once(self) -> int:
        spec = self._game.spec
        params = self.params
        edges_a_tree = self.pool.most_edges_a_tree
        numbers_a_leaf = spec.actions + math.prod(spec.observation_shape)
        limits = (
            _NODES_AT_ONCE // (params.sims + 1),
            _EDGES_AT_ONCE // edges_a_tree if edges_a_tree else _FIRST_TREES,
            _NUMBERS_IN_A_ROUND // (numbers_a_leaf * params.leaves),
        )
        return max(1, min(limits))
