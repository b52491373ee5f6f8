"""Each iteration's games. With `selfplay.overlap`, they are played while the learner works."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from azero.search.evaluators import Predictor
from azero.training.run import Run
from azero.training.selfplay import Played, SelfPlay
from azero.workers import ShouldStop


class Delivery(NamedTuple):
    played: Played
    predict: Predictor  # which played them
    seconds: float  # since the workers began them, or finished the games before


class Supply:
    """Which weights play a game follows from its iteration alone, and never from the clock."""

    def __init__(self, run: Run, should_stop: ShouldStop) -> None:
        self._run, self._should_stop, self._is_closed = run, should_stop, False
        self._ordered: dict[int, Future[Delivery]] = {}  # by iteration
        self._last_finish = 0.0
        # A cluster queues what it has no room for. Local workers take one iteration at a time.
        self._background = ThreadPoolExecutor(len(run.players) if run.cluster else 1)

    def next(self) -> Delivery:
        run, first = self._run, self._run.iteration
        if run.config.selfplay.overlap and run.workers != 1:
            self._order_ahead()
            delivery = self._ordered.pop(first).result()
        else:
            delivery = self._play(first, run.players[0].freeze())
        run.pass_weights_on()
        return delivery

    def _order_ahead(self) -> None:
        run = self._run
        for iteration, agent in enumerate(run.players, run.iteration):
            if iteration not in self._ordered and iteration < (run.config.iterations or math.inf):
                order = self._background.submit(self._play, iteration, agent.freeze())
                self._ordered[iteration] = order

    def _play(self, iteration: int, predict: Predictor) -> Delivery:
        run, config, started = self._run, self._run.config, time.monotonic()
        selfplay = SelfPlay(run.agent.game, predict, config.search, config.selfplay, config.seed)
        ids = iteration * config.selfplay.games + np.arange(config.selfplay.games)
        played = selfplay.play(ids, run.workers, lambda: self._is_closed or self._should_stop())
        started, self._last_finish = max(started, self._last_finish), time.monotonic()
        return Delivery(played, predict, max(1e-6, self._last_finish - started))

    def close(self) -> None:
        self._is_closed = True
        self._background.shutdown(cancel_futures=True)
