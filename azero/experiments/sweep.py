"""Trains a sweep's runs side by side, each in a process, so that one failure harms no other."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from threading import Lock

from azero.authoring.loading import modules
from azero.errors import NodeError, Stopped
from azero.experiments.plan import Trial
from azero.experiments.remote import train_remotely
from azero.formats.run_config import CONFIG_NAME
from azero.parallel.processes import Ask, dismiss_helpers, run_in_helper
from azero.parallel.workers import Cluster, ShouldStop, Workers, WorkQueue, run_on_workers
from azero.training.loop import learn
from azero.training.run import Run, create_run, open_run
from azero.training.settings.request import Request

FINISHED = "finished"
SKIPPED = "was finished before"
_MOST_SENT_AT_ONCE = 256  # each holds a thread and a file lock here


def train_all(
    trials: Sequence[Trial],
    workers: Workers,
    snapshot: modules.Snapshot,
    on_done: Callable[[Trial, str], object],
) -> list[str]:
    """Train the runs, and return for each FINISHED, SKIPPED, or what went wrong."""
    outcomes = [""] * len(trials)
    if isinstance(workers, int):
        train = partial(_in_a_process, snapshot)
        at_once = max(1, workers // max(trial.config.resources.workers for trial in trials))
    else:  # Ray queues them, so a node that joins finds work
        train = partial(_on_a_node, workers, Lock())
        at_once = _MOST_SENT_AT_ONCE

    def work(queue: WorkQueue) -> None:
        while not queue.should_stop() and len(taken := queue.take(1)):
            trial = trials[number := int(taken[0])]
            try:
                with modules.keeping(snapshot):
                    outcomes[number] = train(trial, queue.should_stop)
            except NodeError:  # that node would fail every run that is waiting
                raise
            except Exception as error:
                outcomes[number] = f"failed: {error or type(error).__name__}"
            if not queue.should_stop():
                on_done(trial, outcomes[number])

    run_on_workers(work, len(trials), at_once, threads=True)
    dismiss_helpers()  # and the memory of their last runs
    return outcomes


def _in_a_process(snapshot: modules.Snapshot, trial: Trial, should_stop: ShouldStop) -> str:
    return str(run_in_helper(partial(_train, trial, snapshot), should_stop))


def _on_a_node(
    cluster: Cluster,
    one_at_a_time: AbstractContextManager[object],
    trial: Trial,
    should_stop: ShouldStop,
) -> str:
    with one_at_a_time, _open(trial) as run:
        if run.is_finished:
            run.require_progress()
            return SKIPPED
    del run  # and its replay
    train_remotely(trial, cluster, should_stop)
    return FINISHED


def _open(trial: Trial) -> AbstractContextManager[Run]:
    """Every setting is given, so that no timing makes one run differ from another."""
    if (trial.folder / CONFIG_NAME).exists():
        return open_run(trial.folder, {}, named=trial.named)
    return create_run(trial.folder, Request.of(trial.config.values(), {}))


def _train(trial: Trial, snapshot: modules.Snapshot, should_stop: Ask) -> str:
    logging.getLogger("azero").setLevel(logging.ERROR)  # the plan has given the check's warnings
    with modules.keeping(snapshot), _open(trial) as run:
        if run.is_finished:
            run.require_progress()
            return SKIPPED
        for _ in learn(run):
            if should_stop():
                raise Stopped
    return FINISHED
