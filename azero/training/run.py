"""A run: all that training has reached, and how it is kept in its folder."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from azero import nn
from azero.agent.agent import CHECKPOINTS_NAME, MODEL_NAME, Agent, reading_of
from azero.agent.networks import require_own_within_limits, untrained_network
from azero.agent.run_config import CONFIG_NAME, RunConfig, write_run_config
from azero.agent.transfer import transfer_weights
from azero.core import files
from azero.core.stopwatch import Stopwatch
from azero.core.system import PROGRAM, quote
from azero.errors import InputError, OtherRulesError
from azero.game.base import Game
from azero.game.check.checker import require_sound
from azero.game.fingerprint import fingerprint
from azero.game.loading.registry import load_game, runs_no_user_code
from azero.game.positions import History
from azero.nn import storage
from azero.nn.arrays import overwrite
from azero.nn.initializers import seeded
from azero.parallel.threads import in_threads
from azero.parallel.workers import Cluster, Workers
from azero.training.config import Config, run_values, stored_config
from azero.training.data.examples import Examples
from azero.training.data.holdout import Split
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.diagnosis.failures import cause_of_divergence
from azero.training.evaluation.evaluator import CheckpointEvaluator
from azero.training.evaluation.metrics import Metrics
from azero.training.evaluation.opening import save_opening
from azero.training.iteration_size import fitted_to_the_clock
from azero.training.learner import Learner
from azero.training.restarts import still_playable
from azero.training.storage.checkpoints import Checkpoint, Checkpoints, saved_network
from azero.training.storage.folder import locked, refuse_used_folder, require_run
from azero.training.storage.metrics_log import MetricsLog

_MOST_FOR_CHECKS = 0.1  # of the budget, so that a very short run still trains


def untrained_agent(config: Config, game: Game | None = None) -> Agent:
    game = game or load_game(config.game)
    network = untrained_network(game, config.network, config.seed)
    if config.network.is_own:
        require_own_within_limits(network, config.training.batch_size)
    return Agent(game, network.to(config.device), config.as_dict())


def _heir(network: nn.Model, config: Config, game: Game) -> Agent:
    """Return an agent of the config's size, which knows what the network does."""
    if config.network.is_own:
        require_own_within_limits(network, config.training.batch_size)
        return Agent(game, network.to(config.device), config.as_dict()).copy()
    agent = untrained_agent(config, game)
    transfer_weights(network, agent.network)
    return agent


def run_config(folder: Path, changes: Mapping[str, Any], named: Mapping[str, str]) -> Config:
    """Read a run's config. Its game is read as it was when the run began."""
    values = run_values(folder, {"game", "rating.anchor"} - named.keys())
    config = stored_config(values, {**changes, **named})
    game = load_game(config.game)
    if game.is_adapted:
        game = reading_of(game, saved_network(folder / CHECKPOINTS_NAME))
    return replace(config, game=game.source)


class Run:
    def __init__(
        self,
        folder: Path,
        config: Config,
        start: nn.Model | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        self.folder, self.cluster = folder, cluster
        self._first_config, self._grown_at = config, 0  # the examples so far at the last growth
        self._threads, local_workers = config.split_cores(cluster is not None)
        self.workers: Workers = cluster or local_workers
        game = load_game(config.game)  # only now, since its file may be edited during the run
        agent = untrained_agent(config, game) if start is None else _heir(start, config, game)
        self._build(config, agent)
        self.replay = ReplayBuffer(config.training.replay_size, config.training.window)
        # For this iteration's games and the next ones', like `selfplay_agents`.
        self.starts: list[list[History]] = [[] for _ in self.selfplay_agents]
        self.iteration, self.seconds = 0, 0.0  # finished, and spent
        self.metrics = MetricsLog(folder, config.tensorboard)
        self.held_out: Examples | None = None
        self.held_out_losses: list[float] = []  # by iteration
        self._checkpoints = Checkpoints(folder / CHECKPOINTS_NAME, self.agent.game)
        overlaps = bool(config.minutes and config.selfplay.overlap and local_workers > 1)
        self.evaluator = CheckpointEvaluator(
            self.agent, config.rating, self._checkpoints.folder, config.seed, self.workers, overlaps
        )

    def _build(self, config: Config, agent: Agent, best: Agent | None = None) -> None:
        self.config, self.agent = config, agent
        with seeded(config.seed):  # for any dropout
            self.learner = Learner(agent, config.training, self._threads)
        # What plays, and is saved as the model. A gate or held-out examples choose the best so far.
        self.best = (best or agent.copy()) if config.rating.gate or config.validates else agent
        # For this iteration's games and the next ones': older copies, and last the best itself.
        older = (self.best.copy() for _ in range(config.selfplay.overlap))
        self.selfplay_agents = [*older, self.best]

    @classmethod
    @contextmanager
    def create(
        cls,
        folder: Path,
        config: Config,
        examples: Split | None = None,
        start: nn.Model | None = None,
        cluster: Cluster | None = None,
        given: Collection[str] | None = None,
    ) -> Iterator["Run"]:
        """With `given`, the settings that the user has made, others may follow a timing."""
        refuse_used_folder(folder)
        if examples is None and not config.selfplay.games:
            raise InputError("'selfplay.games' is 0, so there must be --examples to learn from.")
        if examples and not examples.held_out:
            config = replace(config, training=replace(config.training, holdout=0.0))
        with (stopwatch := Stopwatch()).running():
            run = cls(folder, config, start, cluster)
            warnings = require_sound(run.agent.game)
            cores = cluster.cores if cluster else min(config.cores, config.split_cores(False)[1])
            if given is not None:
                config = fitted_to_the_clock(run.agent, config, cores, given)
            if config != run.config:
                run = cls(folder, config, start, cluster)
            fingerprint(run.agent.game)
        # With slow rules this takes seconds, which are part of the run's minutes.
        run.seconds = min(stopwatch.seconds, _MOST_FOR_CHECKS * 60 * (config.minutes or 0))
        run.agent.warnings.extend(warnings)
        if examples:
            run.replay.add(0, examples.training)
            run.held_out = examples.held_out
        try:
            run._checkpoints.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
        with locked(folder):
            refuse_used_folder(folder)  # another process may have been quicker
            if run.held_out:
                run._checkpoints.save_held_out(run.held_out)
            run._save_checkpoint()
            write_run_config(folder, config.as_dict())  # which makes the folder a run
            run._catch_up()
            run.save_opening()
            yield run

    @classmethod
    @contextmanager
    def open(
        cls,
        folder: Path,
        changes: Mapping[str, Any],
        cluster: Cluster | None = None,
        named: Mapping[str, str] | None = None,
    ) -> Iterator["Run"]:
        """Open a run at its last checkpoint. `changes` to the config, such as a new total, stay.

        `named` has files and commands that the user has given, in place of those of the config.
        """
        require_run(folder)
        with locked(folder):
            config = run_config(folder, changes, named or {})
            # The user's file may have changed since, or be gone.
            own = saved_network(folder / CHECKPOINTS_NAME) if config.network.is_own else None
            run = cls(folder, config, own, cluster)
            try:
                run._restore(run._checkpoints.load())
            except OtherRulesError as error:
                raise OtherRulesError(
                    f"{error} So the run cannot go on. To start a new one from its network: "
                    f"{PROGRAM} train {quote(config.game)} --from {quote(str(folder))} "
                    "--out NEW_RUN"
                ) from None
            if changes and not run.is_finished:
                RunConfig(folder).update(config.as_dict())
            run._catch_up()
            yield run

    @property
    def is_finished(self) -> bool:
        config = self.config
        if self.has_stopped_improving:
            return True
        if config.minutes and self.seconds >= 60 * config.minutes - config.closing_seconds:
            return True
        return config.iterations is not None and self.iteration >= config.iterations

    @property
    def has_stopped_improving(self) -> bool:
        losses, patience = self.held_out_losses, self.config.training.patience
        return bool(losses and patience and len(losses) - 1 - np.argmin(losses) >= patience)

    def require_progress(self) -> None:
        """Refuse to pass an untrained network off as the model of a finished run."""
        if self.iteration:
            return
        files.remove(self.folder / MODEL_NAME)
        games, sims = self.config.selfplay.games, self.config.search.sims
        raise InputError(
            f"The time ran out in the first iteration, so nothing was learnt and {self.folder} has "
            "no model. Resume it with more --minutes, or start again with a lower "
            f"'selfplay.games' (now {games}) or 'search.sims' (now {sims})."
        )

    def is_finite(self) -> bool:
        return all(np.isfinite(array).all() for array in storage.on_host(self._arrays()).values())

    def grow(self, examples: int) -> None:
        """Take on the settings for that many examples. The optimiser starts afresh."""
        if (config := self._first_config.grown(examples)) == self.config:
            return
        agent, best = (
            dataclasses.replace(
                old, network=_heir(old.network, config, old.game).network, config=config.as_dict()
            )
            for old in (self.agent, self.best)
        )
        self._build(config, agent, best)
        self._grown_at = examples
        self.evaluator.selfplay_sims = config.search.sims

    def promote(self) -> None:
        self.best.network.set_weights(self.agent.network.get_weights())

    def pass_weights_on(self) -> None:
        """With an overlap, age the self-play networks by one iteration."""
        for older, newer in pairwise(self.selfplay_agents):
            older.network.set_weights(newer.network.get_weights())

    @contextmanager
    def watching_for_nan(self) -> Iterator[None]:
        """Add the likely cause to an error about a number that is not finite."""
        try:
            yield
        except FloatingPointError as error:
            cause = cause_of_divergence(self.config, self.replay)
            state = f"{self.folder} stays at iteration {self.iteration}."
            raise FloatingPointError(f"{error} {cause} {state}") from None

    def saving_examples(self) -> AbstractContextManager[object]:
        """Write the replay buffer's new examples while the block runs. They are most of a save."""
        return in_threads(self._checkpoints.save_parts, [self.replay.parts], lambda error: None)

    def save_iteration(self, metrics: Metrics, seconds: float) -> None:
        self.iteration += 1
        self.seconds = metrics["seconds"] = seconds
        self.metrics.add(metrics)
        self.save()

    def save_opening(self) -> None:
        """A report runs no user's code, so it needs this where the game is such code."""
        if not runs_no_user_code(self.config.game):
            save_opening(self.best, self.folder)

    def save(self) -> None:
        self._save_checkpoint()
        self.best.save(self.folder / MODEL_NAME)

    def _save_checkpoint(self) -> None:
        counters = {
            "iteration": self.iteration,
            "seconds": self.seconds,
            "steps": self.learner.network.optimizer.iterations,
            "total_added": self.replay.total_added,
            "grown_at": self._grown_at,
            "starts": self.starts,
            **({"held_out_losses": self.held_out_losses} if self.held_out else {}),
        }
        arrays = storage.on_host(self._arrays())
        self._checkpoints.save(arrays, self.agent.header() | counters, self.replay.parts)

    def _restore(self, checkpoint: Checkpoint) -> None:
        arrays, header, parts = checkpoint
        self.grow(header.get("grown_at", 0))
        own = self._arrays()
        if {k: v.shape for k, v in own.items()} != {k: v.shape for k, v in arrays.items()}:
            raise InputError(
                "The network, growth, optimizer, gate, holdout or overlap in "
                f"{self.folder / CONFIG_NAME} does not fit the checkpoints. "
                "Undo the edit, or start a new run with --from."
            )
        if not parts and not self.config.selfplay.games:
            raise InputError(f"{self.folder} has lost its examples. Start a new run with --from.")
        for name, array in own.items():
            overwrite(array, arrays[name])
        self.replay.parts, self.replay.total_added = parts, header["total_added"]
        self.learner.network.optimizer.iterations = header["steps"]
        self.iteration, self.seconds = header["iteration"], header["seconds"]
        self.agent.warnings.extend(header.get("warnings", []))
        self.agent.sample_games.extend(header.get("sample_games", []))
        for own_starts, stored in zip(self.starts, header.get("starts", []), strict=False):
            own_starts[:] = still_playable(self.agent.game, list(map(tuple, stored)))
        if self.config.validates:
            self.held_out = self._checkpoints.load_held_out()
            self.held_out_losses = header["held_out_losses"]

    def _catch_up(self) -> None:
        """Make the metrics and the model agree with the checkpoint, unless they already do."""
        self.metrics.rewind(self.iteration)
        path = self.folder / MODEL_NAME
        weights = storage.on_host(storage.weight_arrays(self.best.network))
        with suppress(InputError):
            saved = files.load(path, "model")[0]
            if all(np.array_equal(saved.get(name, ()), weights[name]) for name in weights):
                return
        self.best.save(path)

    def _arrays(self) -> files.Arrays:
        """The agent's weights have their plain names, so that a checkpoint is also a model."""
        arrays = storage.weight_arrays(self.agent.network)
        others = {"trained": self.learner.network}
        if self.best is not self.agent:
            others["best"] = self.best.network
        others |= {f"earlier{n}": each.network for n, each in enumerate(self.selfplay_agents[:-1])}
        for role, network in others.items():
            arrays |= {f"{name}/{role}": a for name, a in storage.weight_arrays(network).items()}
        return arrays | storage.optimizer_arrays(
            self.learner.network, self.learner.network.optimizer
        )
