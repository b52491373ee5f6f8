"""Starts a run, or opens one: its settings, its state of learning, its folder and its workers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from azero import nn
from azero.agent.agent import CHECKPOINTS_NAME, MODEL_NAME
from azero.authoring.adapters.base import AdaptedRules
from azero.authoring.check.checker import require_sound
from azero.core import files
from azero.core.stopwatch import Stopwatch
from azero.core.system import PROGRAM, quote
from azero.errors import InputError, OtherRulesError
from azero.formats import upgrade
from azero.formats.run_config import RunConfig, write_run_config
from azero.game.base import Game
from azero.game.fingerprint import fingerprint
from azero.parallel.workers import Cluster, Workers
from azero.training import budget
from azero.training.cores import split_cores
from azero.training.data.holdout import Split
from azero.training.evaluation.evaluator import CheckpointEvaluator
from azero.training.selfplay.sampling import Sampler
from azero.training.settings.config import Config
from azero.training.settings.facts import Machine
from azero.training.settings.reading import run_values
from azero.training.settings.request import Request
from azero.training.settings.timing import measure_speed
from azero.training.state import State, new_agent
from azero.training.storage.checkpoints import saved_network
from azero.training.storage.folder import locked, refuse_used_folder, require_run
from azero.training.storage.run_files import RunFiles

_MOST_FOR_CHECKS = 0.1  # of the budget, so that a very short run still trains
_TRIAL_GAMES = 8


@dataclass(frozen=True)
class Run:
    state: State
    files: RunFiles
    evaluator: CheckpointEvaluator
    workers: Workers  # of self-play and matches

    @property
    def config(self) -> Config:
        """The settings, at the size to which the run has grown."""
        return self.state.networks.config

    @property
    def game(self) -> Game:
        return self.state.networks.agent.game

    @property
    def folder(self) -> Path:
        return self.files.folder

    @property
    def is_finished(self) -> bool:
        state = self.state
        progress = budget.share_spent(self.config, state.iteration, state.seconds)
        return state.has_stopped_improving or progress >= 1

    def require_progress(self) -> None:
        """Refuse to pass an untrained network off as the model of a finished run."""
        if self.state.iteration:
            return
        files.remove(self.folder / MODEL_NAME)
        raise InputError(
            f"The time ran out in the first iteration, so nothing was learnt and {self.folder} has "
            "no model. Resume it with more --minutes, or start again with a lower 'selfplay.games' "
            f"(now {self.config.selfplay.games}) or 'search.sims' (now {self.config.search.sims})."
        )


def timed_config(
    request: Request, start: nn.Model | None = None, cluster: Cluster | None = None
) -> Config:
    """Return the settings, with those defaults that follow this machine's speed."""
    config = request.config()
    if config.iterations or config.by_gradient:  # then no weight depends on the machine's speed
        return config
    local_workers = split_cores(config, request.game, has_cluster=False).selfplay
    workers = cluster.cores if cluster else min(config.resources.cores, local_workers)
    speed = measure_speed(new_agent(config, request.game, start), config, workers)
    return request.config(Machine.here()._replace(speed=speed))


@contextmanager
def create_run(
    folder: Path,
    request: Request,
    examples: Split | None = None,
    start: nn.Model | None = None,
    cluster: Cluster | None = None,
) -> Iterator[Run]:
    refuse_used_folder(folder)
    if examples is None and not request.config().selfplay.games:
        raise InputError("'selfplay.games' is 0, so there must be --examples to learn from.")
    stopwatch = Stopwatch()
    with stopwatch.running():
        require_sound(request.game)
        config = timed_config(request, start, cluster)
        fingerprint(request.game)
    agent = new_agent(config, request.game, start)
    threads = split_cores(config, request.game, cluster is not None).learner
    state = State.initial(config, agent, examples.held_out if examples else None, threads)
    if agent.targets and config.selfplay.games:  # so that a mistake in one leaves no folder
        sampler = Sampler(request.game, agent.freeze(), config.search.scale, config.seed)
        state.networks.learner.examples_of(sampler.play(np.arange(_TRIAL_GAMES), 1).games)
    if examples:
        state.replay.add(0, examples.training)
    # With slow rules the checks take seconds, which are part of the run's minutes.
    state.seconds = min(stopwatch.seconds, _MOST_FOR_CHECKS * 60 * (config.minutes or 0))
    run = _assemble(state, RunFiles(folder, request.game, config.resources.tensorboard), cluster)
    try:
        (folder / CHECKPOINTS_NAME).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    with locked(folder):
        refuse_used_folder(folder)  # another process may have been quicker
        run.files.save_first(state)
        write_run_config(folder, request.stored(config))  # which makes the folder a run
        run.files.catch_up(state)
        run.files.save_opening(state)
        yield run


@contextmanager
def open_run(
    folder: Path,
    changes: Mapping[str, Any],
    cluster: Cluster | None = None,
    named: Mapping[str, str] | None = None,
) -> Iterator[Run]:
    """Open a run at its last checkpoint. `changes` to the config, such as a new total, stay.

    `named` has files and commands that the user has given, in place of those of the config.
    """
    require_run(folder)
    named = named or {}
    with locked(folder):
        values = run_values(folder, used={"game", "starts", "rating.anchor"} - named.keys())
        request = Request.of(values, {**changes, **named})
        if has_cheated := upgrade.has_cheated(values, request.game):
            request = Request.of(upgrade.without_search(values), {**changes, **named}, request.game)
        config = request.config()
        network = None
        if config.network.is_own or isinstance(request.game.rules, AdaptedRules):
            network = saved_network(folder / CHECKPOINTS_NAME)  # the user's file may be gone
            if config.network.is_own and len(network.outputs) > 2:  # its targets are in that file
                run_values(folder, used={"network.kind"} - named.keys())
            request = replace(request, game=upgrade.game_for(request.game, network.input.shape[1:]))
        agent = new_agent(config, request.game, network if config.network.is_own else None)
        threads = split_cores(config, request.game, cluster is not None).learner
        run_files = RunFiles(folder, request.game, config.resources.tensorboard)
        try:
            state = run_files.load(config, agent, threads)
        except OtherRulesError as error:
            raise OtherRulesError(
                f"{error} So the run cannot go on. To start a new one from its network: "
                f"{PROGRAM} train {quote(config.game)} --from {quote(str(folder))} --out NEW_RUN"
            ) from None
        run = _assemble(state, run_files, cluster)
        if (changes or has_cheated) and not run.is_finished:
            RunConfig(folder).update(request.stored(config))
        run_files.catch_up(state)
        yield run


def _assemble(state: State, run_files: RunFiles, cluster: Cluster | None) -> Run:
    config = state.networks.config
    game = state.networks.agent.game
    workers = cluster or split_cores(config, game, has_cluster=False).selfplay
    evaluator = CheckpointEvaluator(game, config, run_files.checkpoints.folder, workers)
    return Run(state=state, files=run_files, evaluator=evaluator, workers=workers)
