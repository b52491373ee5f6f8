"""The self-play actors. With `selfplay.overlap`, they play ahead while the learner works."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from azero.agent.agent import Agent
from azero.parallel.workers import ShouldStop
from azero.training.evaluation.metrics import Metrics
from azero.training.run import Run
from azero.training.selfplay import SelfPlayResult


class Actors:
    """Which weights play a game follows from its iteration alone, and never from the clock."""

    def __init__(self, run: Run, should_stop: ShouldStop) -> None:
        self._run, self._is_closed, self._last_finish = run, False, 0.0
        self._should_stop = lambda: self._is_closed or should_stop()
        self._ahead: dict[int, Future[SelfPlayResult]] = {}  # by iteration
        # A cluster queues what it has no room for. Local workers take one iteration at a time.
        self._background = ThreadPoolExecutor(len(run.selfplay_agents) if run.cluster else 1)

    def play(self) -> tuple[SelfPlayResult, Metrics]:
        """Return this iteration's games, with their speed and the time spent waiting for them."""
        run, started = self._run, time.monotonic()
        if run.config.selfplay.overlap and run.workers != 1:
            for number, agent in enumerate(run.selfplay_agents, run.iteration):
                if number not in self._ahead and number < (run.config.iterations or math.inf):
                    self._ahead[number] = self._background.submit(self._job(number, agent))
            games = self._ahead.pop(run.iteration).result()
        else:
            games = self._job(run.iteration, run.selfplay_agents[0])()
        run.pass_weights_on()
        busy = max(1e-6, games.finished - max(games.started, self._last_finish))
        self._last_finish, waited = games.finished, time.monotonic() - started
        return games, {"selfplay_seconds": waited, "sims_per_second": games.simulations / busy}

    def _job(self, iteration: int, agent: Agent) -> Callable[[], SelfPlayResult]:
        config = self._run.config
        ids = iteration * config.selfplay.games + np.arange(config.selfplay.games)
        return partial(config.selfplay_of(agent).play, ids, self._run.workers, self._should_stop)

    def close(self) -> None:
        self._is_closed = True
        self._background.shutdown(cancel_futures=True)
