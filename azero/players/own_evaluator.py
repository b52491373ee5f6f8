"""Our search with a user's evaluator, which gives logits and values for a batch of observations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from msgspec.structs import asdict

from azero.authoring.loading import modules
from azero.authoring.loading.sources import Reference
from azero.core.settings import convert
from azero.errors import RulesError, brief
from azero.game import error_location
from azero.game.base import Game
from azero.game.hidden import require_open
from azero.game.spec import Floats, GameSpec
from azero.game.survey import survey
from azero.mcts.evaluators import NetworkEvaluator
from azero.mcts.settings import DEFAULTS, SearchSettings, defaults_by_chance
from azero.players.base import WOULD_CHEAT
from azero.players.python import users_object
from azero.players.search import SearchPlayer

Evaluate = Callable[[Floats], Any]

_MASKED_LOGIT = -1e9  # in place of minus infinity
_TOLERANCE = 1e-4  # of a value's range


@dataclass
class EvaluatorPlayer(SearchPlayer):
    holds_gil: ClassVar = True


def evaluator_player(
    name: str, game: Game, evaluate: Evaluate, sims: int, settings: Mapping[str, Any]
) -> SearchPlayer:
    """It searches as a trained model would, unless the settings name a kind of search."""
    require_open(game, f"A search {WOULD_CHEAT}")
    defaults = DEFAULTS | defaults_by_chance(survey(game).mean_outcomes > 0)
    defaults |= {"result_centre": 0.0, "result_factor": 1.0, "sims": sims}
    short = convert({**defaults, **settings}, SearchSettings)
    long = short
    if "kind" not in settings:
        long = convert({**asdict(short.for_player(short.sims)), **settings}, SearchSettings)
    make = partial(NetworkEvaluator, game, partial(_checked, name, game.spec, evaluate))
    return EvaluatorPlayer(name, game, long, make, short=short)


class FromFile:
    """An evaluator that each process loads for itself, from the file as it first was."""

    def __init__(self, reference: Reference, snapshot: modules.Snapshot) -> None:
        self._origin = reference, snapshot
        example = f"search:{reference.place}:evaluate"
        self._evaluate: Evaluate = users_object(reference, snapshot, example)

    def __call__(self, observations: Floats) -> Any:
        return self._evaluate(observations)

    def __reduce__(self) -> tuple[Any, ...]:
        return FromFile, self._origin


def _checked(
    name: str, spec: GameSpec, evaluate: Evaluate, boards: Floats
) -> tuple[Floats, Floats]:
    def wrong(what: str) -> RulesError:
        return RulesError(name, what, f"for observations of shape {boards.shape}")

    try:
        answer = evaluate(boards)
        is_pair = isinstance(answer, tuple | list) and len(answer) == 2
        arrays = [np.asarray(part).astype(np.float32) for part in (answer if is_pair else ())]
    except (Exception, SystemExit) as error:
        raise wrong(error_location.raised(error)) from error
    if not arrays:
        raise wrong(f"must give (logits, values), and gave {brief(answer)}")
    logits, values = arrays
    values = values[:, None] if values.ndim == 1 else values
    needed = (len(boards), spec.actions), (len(boards), spec.value_count)
    if (logits.shape, values.shape) != needed:
        given = f"{logits.shape} and {values.shape}"
        raise wrong(
            f"must give logits of shape {needed[0]} and values of {needed[1]}, not {given},"
        )
    if not (logits < np.inf).all():
        raise wrong("gave a logit that is NaN or plus infinity")
    if not (np.abs(values) <= 1 + _TOLERANCE).all():
        raise wrong("gave a value that is not between -1 and 1")
    return np.ascontiguousarray(np.maximum(logits, _MASKED_LOGIT)), values.clip(-1, 1)
