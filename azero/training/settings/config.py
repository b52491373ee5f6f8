"""Every setting of a run, with its range. The values come from `defaults.resolve`.

Hyperparameters decide the weights, and are stored with the run. With those fixed, resources
decide only the speed and the rounding, so they follow the machine.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, structs
from msgspec.structs import replace

from azero.agent.networks import NetworkSettings
from azero.core.limits import MAX_GAMES, MAX_OPENING, MAX_SEED, MAX_SIMS, MAX_WORKERS
from azero.core.settings import Settings, convert, convert_one, dotted, nested, types_of
from azero.errors import InputError, suggestion
from azero.mcts.settings import SearchSettings

Values = dict[str, Any]  # by dotted key, as in `search.sims`


class SelfPlaySettings(Settings, frozen=True):
    games: Annotated[int, Meta(ge=0, le=MAX_GAMES)]  # a round
    rounds: Annotated[int, Meta(ge=1, le=10_000)]  # an iteration; search has only one
    opening: Annotated[int, Meta(ge=0, le=MAX_OPENING)]  # random moves, at most
    candidates: Annotated[int, Meta(ge=0, le=1024)]  # the fewest, unless `search` sets them
    restarts: Annotated[float, Meta(ge=0, le=1)]  # the share that starts in an earlier game
    skip_decided: Annotated[float, Meta(ge=0, lt=1)]  # the share that is played without search
    result_weight: Annotated[float, Meta(ge=0, le=1)]  # the lambda of TD(lambda)
    proofs: Annotated[int, Meta(ge=0, le=1000)]  # further examples from each search, at most
    cache_mb: Annotated[float, Meta(ge=0, le=16_384)]  # with 0, boards are not made canonical
    quantize: bool  # convolutions that round more, where that is faster
    overlap: Annotated[int, Meta(ge=0, le=8)]  # iterations by which the weights may be old


class TrainingSettings(Settings, frozen=True):
    method: Literal["search", "gradient"]
    optimizer: Literal["soap", "adam", "rmsprop", "sgd"]
    momentum: Annotated[float, Meta(ge=0, lt=1)]
    learning_rate: Annotated[float, Meta(gt=0, le=1)]
    schedule: Literal["decay", "constant", "steps"]
    batch_size: Annotated[int, Meta(ge=1, le=8192)]
    weight_decay: Annotated[float, Meta(ge=0, le=1)]
    value_weight: Annotated[float, Meta(ge=0, le=100)]
    value_boost: Annotated[float, Meta(ge=1, le=100)]  # the most by which that weight rises
    reuse: Annotated[float, Meta(gt=0, le=1000)]  # examples trained on, for each new one
    reuse_range: Annotated[float, Meta(ge=1, le=100)]  # the factor by which that may vary
    replay_size: Annotated[int, Meta(ge=1, le=10**8)]
    window: Annotated[float, Meta(gt=0, le=1)]  # the share of all examples that is kept
    symmetries: bool
    equivariant: bool  # tied weights, with which the network has those symmetries
    foresight: Annotated[float, Meta(ge=0, le=100)]  # the auxiliary head's loss weight
    outlook: bool
    average: Annotated[int, Meta(ge=0, le=10**6)]  # steps in the moving average
    # With the policy gradient, in standard deviations of the results:
    entropy: Annotated[float, Meta(ge=0, le=100)]  # at the end of the run
    magnet: Annotated[float, Meta(ge=0, le=100)]
    # With saved examples:
    holdout: Annotated[float, Meta(ge=0, le=0.5)]
    patience: Annotated[int, Meta(ge=0, le=10**9)]  # iterations without a lower held-out loss


class RatingSettings(Settings, frozen=True):
    share: Annotated[float, Meta(ge=0, le=1)]  # of the games, and of the time
    sims: Annotated[int, Meta(ge=1, le=MAX_SIMS)]
    anchor: str  # the PLAYER whose rating is 0
    positions: str
    gate: Annotated[float, Meta(ge=0, le=1)]  # the score with which a new network takes over
    gate_games: Annotated[int, Meta(ge=2, le=MAX_GAMES)]


class Stage(Settings, frozen=True, omit_defaults=True):
    """A step of growth. It raises the sizes that it names, and lowers the rate."""

    examples: Annotated[int, Meta(ge=1)]  # from which it applies
    blocks: Annotated[int, Meta(ge=0, le=40)] | None = None
    channels: Annotated[int, Meta(ge=0, le=512)] | None = None
    sims: Annotated[int, Meta(ge=0, le=MAX_SIMS)] | None = None
    learning_rate: Annotated[float, Meta(gt=0, le=1)] | None = None


class Resources(Settings, frozen=True):
    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)]
    cores: int  # the workers that this machine has cores for
    device: Literal["cpu", "cuda"]
    tensorboard: bool
    parallel: Annotated[int, Meta(ge=1, le=4096)]  # games in flight in each worker


# The field of `Resources` for each key that a user may give.
RESOURCE_KEYS = {
    "workers": "workers",
    "device": "device",
    "tensorboard": "tensorboard",
    "selfplay.parallel": "parallel",
}


class Config(Settings, frozen=True):
    format_version: int
    game: str
    starts: str
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)]
    minutes: Annotated[float, Meta(gt=0, le=1e6)] | None
    iterations: Annotated[int, Meta(ge=1, le=10**9)] | None
    network: NetworkSettings
    search: SearchSettings
    selfplay: SelfPlaySettings
    training: TrainingSettings
    rating: RatingSettings
    growth: tuple[Stage, ...]
    resources: Resources

    @classmethod
    def of(cls, values: Values, cores: int) -> "Config":
        resources = {field: values[key] for key, field in RESOURCE_KEYS.items()}
        tables = nested({key: own for key, own in values.items() if key not in RESOURCE_KEYS})
        return convert(tables | {"resources": resources | {"cores": cores}}, cls)

    @property
    def by_gradient(self) -> bool:
        """Saved examples are learnt in the same way, whatever the method."""
        return self.training.method == "gradient" and self.selfplay.games > 0

    def hyperparameters(self) -> dict[str, Any]:
        """Return them as nested tables."""
        tables = msgspec.to_builtins(self)
        del tables["resources"]
        return {key: value for key, value in tables.items() if value is not None}

    def values(self) -> Values:
        """Return every setting, by the key that a user would give."""
        resources = structs.asdict(self.resources)
        by_key = {key: resources[field] for key, field in RESOURCE_KEYS.items()}
        return dotted(self.hyperparameters()) | by_key

    def grown(self, examples: int) -> "Config":
        """Return the settings of a run that has made that many examples."""
        stages = [stage for stage in self.growth if stage.examples <= examples]
        blocks = max([self.network.blocks, *(stage.blocks or 0 for stage in stages)])
        channels = max([self.network.channels, *(stage.channels or 0 for stage in stages)])
        sims = max([self.search.sims, *(stage.sims or 0 for stage in stages)])
        rate = min([self.training.learning_rate, *(stage.learning_rate or 1 for stage in stages)])
        return replace(
            self,
            network=replace(self.network, blocks=blocks, channels=channels),
            search=replace(self.search, sims=sims),
            training=replace(self.training, learning_rate=rate),
        )


_TYPES = types_of(Config)
TYPES = {key: kind for key, kind in _TYPES.items() if not key.startswith("resources.")}
TYPES |= {key: _TYPES[f"resources.{field}"] for key, field in RESOURCE_KEYS.items()}


def checked(given: Mapping[str, Any]) -> Values:
    """Refuse an unknown key, or a value out of range, by its name."""
    for key, value in given.items():
        if any(known.startswith(f"{key}.") for known in TYPES):
            raise InputError(f"'{key}' cannot be {value!r}. It is a table of settings.")
        if key not in TYPES:
            raise InputError(f"Unknown setting '{key}'. {suggestion(key, TYPES)}")
    if "game" not in given:
        raise InputError("The setting 'game' is missing. Give it as in --set game=connect4.")
    return {key: convert_one(value, TYPES[key], key) for key, value in given.items()}
