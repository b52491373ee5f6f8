"""The `[[growth]]` tables: a run starts small, and grows as its examples add up."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, structs

from azero.core.limits import MAX_SIMS
from azero.core.settings import Settings

LATEST = 0.6  # of the budget; after that, a larger network would not repay its cost


class Stage(Settings, frozen=True):
    """Sizes only rise, and the rate only falls, so the defaults here change nothing."""

    examples: Annotated[int, Meta(ge=1)]  # from which it applies
    blocks: Annotated[int, Meta(ge=0, le=40)] = 0
    channels: Annotated[int, Meta(ge=0, le=512)] = 0
    sims: Annotated[int, Meta(ge=0, le=MAX_SIMS)] = 0
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 1.0

    def as_dict(self) -> dict[str, float]:
        """Leave out what changes nothing. msgspec's `omit_defaults` would go by identity."""
        defaults = {field.name: field.default for field in structs.fields(self)}
        return {key: value for key, value in structs.asdict(self).items() if value != defaults[key]}


def reached(stages: Sequence[Stage], examples: int) -> list[Stage]:
    return [stage for stage in stages if stage.examples <= examples]
