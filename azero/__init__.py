"""AlphaZero-style self-play training for board games."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from azero.errors import InputError

if TYPE_CHECKING:
    from azero import nn
    from azero.training.api import resume, train

__all__ = ["InputError", "nn", "resume", "train"]


def __getattr__(name: str) -> Any:
    """Importing numba takes a second, so it waits until something needs it."""
    if name == "nn":
        return import_module("azero.nn")
    if name in __all__:
        return getattr(import_module("azero.training.api"), name)
    raise AttributeError(f"module 'azero' has no attribute '{name}'")
