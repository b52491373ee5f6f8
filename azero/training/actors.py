"""The self-play actors. With `selfplay.overlap`, they play ahead while the learner works."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from azero.agent.agent import Agent
from azero.mcts.evaluators import Predictor
from azero.parallel.workers import ShouldStop, Workers
from azero.training.evaluation.metrics import Metrics
from azero.training.selfplay.games import SelfPlay, SelfPlayResult
from azero.training.state import State


class Actors:
    """They only read the state. Which weights play a game follows from its iteration alone."""

    def __init__(self, state: State, workers: Workers, should_stop: ShouldStop) -> None:
        self._state = state
        self._workers = workers
        self._config = state.networks.config
        self._is_closed = False
        self._should_stop = lambda: self._is_closed or should_stop()
        self._last_finish = 0.0
        self._frozen: tuple[Agent, Predictor] | None = None
        self._ahead: dict[int, Future[SelfPlayResult]] = {}  # by iteration
        selfplay = self._config.selfplay
        has_cluster = not isinstance(workers, int)
        has_room = has_cluster or self._config.resources.cores > 1
        self._overlaps = bool(selfplay.games and selfplay.overlap and has_room)
        # A cluster queues what it has no room for. Local workers take one iteration at a time.
        self._background = ThreadPoolExecutor(selfplay.overlap + 1 if has_cluster else 1)

    def play(self) -> tuple[SelfPlayResult, Metrics]:
        """Return this iteration's games, with their speed and the time spent waiting for them."""
        started = time.perf_counter()
        iteration = self._state.iteration
        if self._state.networks.config != self._config:
            # It has grown, and a resumed run would not have the games that were begun.
            self._config = self._state.networks.config
            self._ahead = {}
        self.play_ahead(iteration)
        begun = self._ahead.pop(iteration, None)
        games = begun.result() if begun else self._job(iteration, 0)()
        busy = max(1e-6, games.finished - max(games.started, self._last_finish))
        self._last_finish = games.finished
        timing: Metrics = {
            "selfplay_seconds": time.perf_counter() - started,
            "sims_per_second": games.simulations / busy,
        }
        if games.rules_shares:
            timing["rules_shares"] = games.rules_shares
        return games, timing

    def play_ahead(self, first: int) -> None:
        """With an overlap, begin all the games whose weights are known as of that iteration."""
        if not self._overlaps:
            return
        last = self._config.iterations or math.inf
        for ahead in range(self._config.selfplay.overlap + 1):
            iteration = first + ahead
            if iteration not in self._ahead and iteration < last:
                self._ahead[iteration] = self._background.submit(self._job(iteration, ahead))

    def freeze(self, agent: Agent) -> Predictor:
        """Return a snapshot of the agent, sparing the work if this iteration has made one."""
        frozen = self._frozen
        self._frozen = None
        return frozen[1] if frozen and frozen[0] is agent else agent.freeze()

    def has_next_games(self) -> bool | None:
        """Return whether the next iteration's games are over, or None if none are being played."""
        games = self._ahead.get(self._state.iteration + 1)
        return games.done() if games else None

    def close(self) -> None:
        self._is_closed = True
        self._background.shutdown(cancel_futures=True)

    def _job(self, iteration: int, ahead: int) -> Callable[[], SelfPlayResult]:
        agent = self._state.networks.for_selfplay[ahead]
        selfplay = SelfPlay.of(self._config, agent, self._state.starts[ahead])
        self._frozen = agent, selfplay.predict
        games = self._config.selfplay.games
        ids = iteration * games + np.arange(games)
        return partial(selfplay.play, ids, self._workers, self._should_stop)
