"""Trains a sweep's runs side by side, each in a process, so that one failure harms no other."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from azero.agent.agent import CONFIG_NAME
from azero.experiments.plan import Trial
from azero.processes import Ask, dismiss_helpers, run_in_helper
from azero.search.search import Stopped
from azero.training.loop import Budget, learn, warm_up
from azero.training.run import Run
from azero.workers import Desk, share_out

FINISHED, SKIPPED = "finished", "was finished before"


def train_all(
    trials: Sequence[Trial], cores: int, on_done: Callable[[Trial, str], object]
) -> list[str]:
    """For each: FINISHED, SKIPPED, or what went wrong."""
    outcomes = [""] * len(trials)

    def work(desk: Desk) -> None:
        while not desk.should_stop() and len(taken := desk.take(1)):
            trial = trials[number := int(taken[0])]
            try:
                outcomes[number] = run_in_helper(partial(_train, trial), desk.should_stop)
            except Exception as error:
                outcomes[number] = f"failed: {error or type(error).__name__}"
            if not desk.should_stop():
                on_done(trial, outcomes[number])

    share_out(
        work, len(trials), max(1, cores // max(t.config.workers for t in trials)), threads=True
    )
    dismiss_helpers()  # and the memory of their last runs
    return outcomes


def _train(trial: Trial, should_stop: Ask) -> str:
    logging.getLogger("azero").setLevel(logging.ERROR)  # the plan has given the check's warnings
    is_new = not (trial.folder / CONFIG_NAME).exists()
    with Run.create(trial.folder, trial.config) if is_new else Run.open(trial.folder, {}) as run:
        if run.is_finished:
            return SKIPPED
        warm_up(run)
        for _ in learn(run, Budget(run)):
            if should_stop():
                raise Stopped
    return FINISHED
