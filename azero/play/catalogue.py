"""The models that a server offers: those given, and the earlier ones of their runs."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from azero.agent.agent import CHECKPOINTS_NAME, Agent, all_numbered, load_agent
from azero.authoring.loading.registry import GameLike
from azero.core.files import readable
from azero.errors import InputError, suggestion
from azero.mcts.evaluators import Predictor

_KEPT = 8

Loaded = tuple[Agent, Predictor]


class ModelCatalogue:
    """A request picks a model by its name, and never gives a path."""

    def __init__(self, paths: Sequence[Path], game: GameLike | None) -> None:
        first = load_agent(paths[0], game)
        self.game = first.game
        self._is_named = game is not None
        names = [readable(path.resolve().name).removesuffix(".safetensors") for path in paths]
        if len(set(names)) < len(names):
            names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
        self._paths = dict(zip(names, paths, strict=True))
        self._load = lru_cache(_KEPT)(self._read)
        self._given = {name: self._read(path) for name, path in self._paths.items()}

    def names(self) -> list[str]:
        return [*self._given, *self._earlier()]

    def get(self, name: str | None) -> Loaded:
        """Return the model of that name, or else the first."""
        if name is None or name in self._given:
            return self._given[next(iter(self._given)) if name is None else name]
        if (path := self._earlier().get(name)) is None:
            raise InputError(f"There is no model '{name}'. {suggestion(name, self.names())}")
        return self._load(path)

    def _read(self, path: Path) -> Loaded:
        agent = load_agent(path, self.game, strict=not self._is_named)
        return agent, agent.freeze()

    def _earlier(self) -> dict[str, Path]:
        """List the runs' checkpoints, newest first. A run may still be training."""
        found = dict[str, Path]()
        for name, run in self._paths.items():
            by_iteration = {
                int(path.stem.rpartition("-")[2]): path
                for kind in ("iteration", "model")
                for path in all_numbered(run / CHECKPOINTS_NAME, kind)
            }
            newest_first = sorted(by_iteration.items(), reverse=True)
            found |= {f"{name}, iteration {number}": path for number, path in newest_first}
        return found
