"""AlphaZero-style self-play training for board games."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from azero.errors import InputError, RulesError

if TYPE_CHECKING:
    from azero import nn
    from azero.agent.target import Target
    from azero.authoring.loading.registry import load_game
    from azero.authoring.position import Position
    from azero.core.jit import compiled
    from azero.game.layout import Cells, Columns, Paths, Steps
    from azero.game.rules import FastRules, Rules
    from azero.game.spec import CHANCE, OVER
    from azero.players.api import load_player, search
    from azero.training.api import resume, train

__all__ = [
    "CHANCE",
    "OVER",
    "Cells",
    "Columns",
    "FastRules",
    "InputError",
    "Paths",
    "Position",
    "Rules",
    "RulesError",
    "Steps",
    "Target",
    "compiled",
    "load_game",
    "load_player",
    "nn",
    "resume",
    "search",
    "train",
]

_HOMES = {
    "players.api": ["load_player", "search"],
    "agent.target": ["Target"],
    "game.spec": ["CHANCE", "OVER"],
    "game.layout": ["Cells", "Columns", "Paths", "Steps"],
    "authoring.position": ["Position"],
    "authoring.loading.registry": ["load_game"],
    "game.rules": ["FastRules", "Rules"],
    "core.jit": ["compiled"],
    "training.api": ["resume", "train"],
}


def __getattr__(name: str) -> Any:
    """Importing numba takes a second, so it waits until something needs it."""
    if name == "nn":
        return import_module("azero.nn")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"azero.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'azero' has no attribute '{name}'")
