"""What a user asks for: their settings, checked, and the game that those name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from azero.agent.networks import require_within_limits
from azero.authoring.loading.registry import load_game
from azero.authoring.starts import with_starts
from azero.core import files
from azero.core.settings import nested
from azero.errors import InputError
from azero.formats.run_config import FILE_KEYS
from azero.game.base import Game
from azero.training.settings.config import RESOURCE_KEYS, TYPES, Config, Values, checked
from azero.training.settings.defaults import resolve
from azero.training.settings.facts import GameFacts, Machine
from azero.training.settings.reading import DEFAULT, anchor_paths, overlay, read_values


@dataclass(frozen=True)
class Request:
    given: Values
    game: Game  # loaded once, since its file may be edited during the run
    from_model: Values = field(default_factory=dict)

    @classmethod
    def of(
        cls, values: Mapping[str, Any], overrides: Mapping[str, Any], game: Game | None = None
    ) -> "Request":
        values = anchor_paths(overlay(values, overrides), Path())
        undone = [key for key in values if key in TYPES and values[key] == DEFAULT]
        given = checked({key: value for key, value in values.items() if key not in undone})
        files.check_version("The config", given.get("format_version", files.FORMAT_VERSION))
        if given.get("rating.anchor") == "":  # which asks for the default
            del given["rating.anchor"]
        game = game or load_game(given["game"])
        return cls(given | {"game": game.source}, with_starts(game, given.get("starts", "")))

    def config(self, machine: Machine | None = None) -> Config:
        facts = GameFacts.of(self.game)
        config = resolve(self.given, facts, machine or Machine.here(), self.from_model)
        _require_workable(config, facts)
        return config

    def stored(self, config: Config) -> dict[str, Any]:
        """Return the tables of the run's config. Resources that are left out follow the machine."""
        left_out = RESOURCE_KEYS.keys() - self.given.keys()
        return nested({key: own for key, own in config.values().items() if key not in left_out})


def load_config(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Resolve a preset, a TOML file or a game's name. Overrides have dotted keys."""
    return Request.of(read_values(str(source)), overrides or {}).config()


def _require_workable(config: Config, game: GameFacts) -> None:
    """Refuse settings that are each in range, and cannot work together."""
    if game.is_hidden and config.selfplay.games and not config.by_gradient:
        raise InputError(
            "'training.method' cannot be 'search', since this game has hidden information, which "
            "search would see. If nothing is secret, set `hidden = False` in the rules."
        )
    if config.by_gradient and config.selfplay.overlap:
        raise InputError("'selfplay.overlap' must be 0. The gradient learns from the newest games.")
    if not config.by_gradient and config.selfplay.rounds > 1:
        raise InputError("'selfplay.rounds' must be 1, unless 'training.method' is 'gradient'.")
    if config.search.sims < 1:
        raise InputError("'search.sims' cannot be 0. Self-play learns from search.")
    if config.search.candidates == 1:
        raise InputError("'search.candidates' cannot be 1. Give 2 or more, or 0 to follow `sims`.")
    if config.search.result_centre and game.has_one_value:
        raise InputError("'search.result_centre' must be 0 in a zero-sum game of two players.")
    if config.growth and config.network.kind != "resnet":
        raise InputError("Only a 'resnet' can grow. Set 'growth' to [].")
    if config.network.is_own and config.network.normalize_inputs:
        raise InputError("'network.normalize_inputs' adds no layer to a network of your own.")
    if config.network.policy_channels and config.network.kind != "resnet":
        raise InputError("'network.policy_channels' is for a 'resnet' alone, so leave it out.")
    for path in map(config.values().__getitem__, FILE_KEYS):
        if path != files.readable(path):
            raise InputError(
                f"A config cannot hold the path {path}, which is not UTF-8. Rename it."
            )
    if not config.network.is_own:
        for examples in 0, *(stage.examples for stage in config.growth):
            network = config.grown(examples).network
            require_within_limits(game.shape, game.actions, network, config.training.batch_size)
