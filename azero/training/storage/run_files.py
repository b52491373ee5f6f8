"""Writes the state of learning to a run folder, and reads it back."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path

import numpy as np

from azero.agent.agent import CHECKPOINTS_NAME, MODEL_NAME, Agent
from azero.authoring.loading.registry import runs_no_user_code
from azero.core import files
from azero.errors import InputError
from azero.formats.run_config import CONFIG_NAME
from azero.game.base import Game
from azero.nn import storage
from azero.nn.arrays import overwrite
from azero.parallel.threads import in_threads
from azero.training.evaluation.metrics import Metrics
from azero.training.evaluation.opening import save_opening
from azero.training.selfplay.restarts import still_playable
from azero.training.settings.config import Config
from azero.training.state import CRITIC, EARLIER, Networks, State
from azero.training.storage.checkpoints import Checkpoints
from azero.training.storage.metrics_log import MetricsLog


class RunFiles:
    def __init__(self, folder: Path, game: Game, tensorboard: bool) -> None:
        self.folder = folder
        self.metrics = MetricsLog(folder, tensorboard)
        self.checkpoints = Checkpoints(folder / CHECKPOINTS_NAME, game)

    def save_first(self, state: State) -> None:
        if state.validation:
            self.checkpoints.save_held_out(state.validation.examples)
        self._save_checkpoint(state)

    def saving_examples(self, state: State) -> AbstractContextManager[object]:
        """Write the replay buffer's new examples while the block runs. They are most of a save."""
        return in_threads(self.checkpoints.save_parts, [state.replay.parts], lambda error: None)

    def save(self, state: State, metrics: Metrics | None = None) -> None:
        if metrics:
            self.metrics.add(metrics)
        self._save_checkpoint(state)
        state.networks.best.save(self.folder / MODEL_NAME)

    def save_opening(self, state: State) -> None:
        """A report runs no user's code, so it needs this where the game is such code."""
        if not runs_no_user_code(state.networks.config.game):
            save_opening(state.networks.best, self.folder)

    def load(self, config: Config, agent: Agent, threads: int) -> State:
        """Return the state at the last checkpoint. The agent is one of the config's first size."""
        arrays, header, parts = self.checkpoints.load()
        if not parts and not config.selfplay.games:
            raise InputError(f"{self.folder} has lost its examples. Start a new run with --from.")
        held_out = self.checkpoints.load_held_out() if "held_out_losses" in header else None
        state = State.initial(config, agent, held_out, threads)
        state.grow(header["grown_at"])
        self._restore_weights(state.networks, arrays)
        state.networks.learner.network.optimizer.iterations = header["steps"]
        state.networks.agent.sample_games.extend(header.get("sample_games", []))
        state.replay.parts = {} if config.by_gradient else parts
        state.replay.total_added = header["total_added"]
        state.iteration = header["iteration"]
        state.seconds = header["seconds"]
        for own, stored in zip(state.starts, header["starts"], strict=False):
            own[:] = still_playable(agent.game, list(map(tuple, stored)))
        if state.validation:
            state.validation.losses = header["held_out_losses"]
        return state

    def catch_up(self, state: State) -> None:
        """Make the metrics and the model agree with the checkpoint, unless they already do."""
        self.metrics.rewind(state.iteration)
        path = self.folder / MODEL_NAME
        weights = state.networks.best.saved_weights()
        with suppress(InputError):
            saved, _ = files.load(path, "model")
            if all(np.array_equal(saved.get(name, ()), weights[name]) for name in weights):
                return
        state.networks.best.save(path)

    def _save_checkpoint(self, state: State) -> None:
        networks = state.networks
        counters = {
            "iteration": state.iteration,
            "seconds": state.seconds,
            "steps": networks.learner.network.optimizer.iterations,
            "total_added": state.replay.total_added,
            "grown_at": state.grown_at,
            "starts": state.starts,
        }
        if state.validation:
            counters["held_out_losses"] = state.validation.losses
        arrays = storage.on_host(networks.arrays())
        self.checkpoints.save(arrays, networks.agent.header() | counters, state.replay.parts)

    def _restore_weights(self, networks: Networks, stored: files.Arrays) -> None:
        """With more overlap, the further copies start as the best network. A new critic is new."""
        own = networks.arrays()
        if _shapes(own) != _shapes(stored):
            raise InputError(
                f"The network, growth, optimizer or gate in {self.folder / CONFIG_NAME} does not "
                "fit the checkpoints. Undo the edit, or start a new run with --from."
            )
        for name, array in own.items():
            plain = name.partition(EARLIER)[0]
            sources = [each for each in (name, f"{plain}/best", plain) if each in stored]
            if sources:
                overwrite(array, stored[sources[0]])


def _shapes(arrays: files.Arrays) -> dict[str, tuple[int, ...]]:
    return {
        name: array.shape
        for name, array in arrays.items()
        if EARLIER not in name and not name.startswith(CRITIC)
    }
