"""The learner: gradient steps on the replay buffer, and a moving average of the weights."""

import math

import numpy as np

from azero.agent.agent import Agent
from azero.agent.equivariance import ties_of
from azero.agent.networks import with_auxiliary_head
from azero.agent.outputs import further_shapes, gives_logits
from azero.nn.optimizers import SGD, SOAP, Adam, MovingAverage, Optimizer, RMSprop
from azero.parallel.workers import ShouldStop
from azero.training.data.examples import Examples
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.learner.batches import Batches
from azero.training.learner.policy_loss import MaskedCrossentropy
from azero.training.learner.targets import built_in_targets, with_targets
from azero.training.selfplay.games import SelfPlayResult
from azero.training.settings.config import TrainingSettings

_LOWEST_RATE = 0.05  # of the set rate, at the end of a decaying run
_WARM_UP_STEPS = 50
_DROPS = 1 / 7, 3 / 7, 5 / 7  # where in the run the paper divides its rate by ten
_USUAL_VALUE_LOSS = 0.12
_FEWEST_STEPS_ON_SAVED_EXAMPLES = 100
_STEPS_BETWEEN_AVERAGES = 4
# Of the steps so far, at most, so that a young average keeps up. A magnet must lag further behind.
_AVERAGED_SHARE = {"search": 1 / 16, "gradient": 0.15}


class Learner:
    """Trains its own copy of the network. The agent gets an exponential moving average of it."""

    def __init__(self, agent: Agent, settings: TrainingSettings, threads: int) -> None:
        self._settings = settings
        self._may_tie = settings.equivariant
        own = agent.copy().network
        self._average = MovingAverage()
        self._averaged = list(zip(own.weights, agent.network.weights, strict=True))
        self.network = with_auxiliary_head(own) if settings.foresight else own
        known = agent.targets or built_in_targets(settings)
        self._shapes = further_shapes(self.network)
        self._targets = {name: known[name] for name in self._shapes}
        per_move = {name for name, target in self._targets.items() if target.per_move}
        self.batches = Batches(
            agent.game.spec, settings.batch_size, settings.symmetries, self._shapes, per_move
        )
        losses = {name: target.loss for name, target in self._targets.items()}
        weights = {name: target.weight for name, target in self._targets.items()}
        self.network.compile(
            _optimizer(settings),
            loss=losses
            | {"policy": MaskedCrossentropy(from_logits=gives_logits(own)), "value": "mse"},
            loss_weights=weights | {"value": settings.value_weight},
            threads=threads,
            approximate=True,
        )

    def examples_of(self, games: SelfPlayResult) -> Examples:
        """Return the examples of the games, with a target for each output."""
        return with_targets(games, self._targets, self._shapes)

    def rate_at(self, progress: float) -> float:
        """A decaying rate holds for a third of the run, and then falls in a straight line."""
        shares = {
            "constant": 1.0,
            "decay": min(1.0, _LOWEST_RATE + 1.5 * (1 - _LOWEST_RATE) * max(0.0, 1 - progress)),
            "steps": 0.1 ** sum(progress >= drop for drop in _DROPS),
        }
        return self._settings.learning_rate * shares[self._settings.schedule]

    def steps_for(self, new_examples: int | None, replay: ReplayBuffer) -> int:
        """Without self-play, an iteration is one pass over the saved examples."""
        if new_examples:
            return math.ceil(self._settings.reuse * new_examples / self._settings.batch_size)
        return max(_FEWEST_STEPS_ON_SAVED_EXAMPLES, len(replay) // self._settings.batch_size)

    def train(
        self,
        replay: ReplayBuffer,
        steps: int,
        rate: float,
        rng: np.random.Generator,
        stop: ShouldStop,
        fresh_value_loss: float = math.inf,
    ) -> dict[str, float]:
        """Take at least one step. Return the mean losses, and the steps taken.

        In a long or drawish game, the value's errors are small and would hardly shape the shared
        layers. So the lower `fresh_value_loss` is, the more they count.
        """
        smallest = _USUAL_VALUE_LOSS / self._settings.value_boost
        boost = _USUAL_VALUE_LOSS / np.clip(fresh_value_loss, smallest, _USUAL_VALUE_LOSS)
        value_weights = {"value": np.full(self._settings.batch_size, boost)}
        optimizer = self.network.optimizer
        if self._may_tie:  # only now, since a resumed run has since put in its own weights
            optimizer.tie(ties_of(self.network, self.batches.spec))
            self._may_tie = False
        reports = []
        warm_up = _WARM_UP_STEPS if self._settings.schedule == "decay" else 1
        for batch in self.batches.draw(replay, steps, rng):
            optimizer.learning_rate = rate * min(1, (1 + optimizer.iterations) / warm_up)
            weights = batch.sample_weights | value_weights
            reports.append(
                self.network.train_on_batch(batch.boards, batch.targets, weights, return_dict=True)
            )
            if stop() or len(reports) == steps:
                break
            if len(reports) % _STEPS_BETWEEN_AVERAGES == 0:
                self._update_average()
        self._update_average()
        means = {name: float(np.mean([each[name] for each in reports])) for name in reports[0]}
        means["value_loss"] /= float(boost)
        return means | {"steps": len(reports)}

    def _update_average(self) -> None:
        """Batch norm's statistics are weights too, so they follow."""
        share = _AVERAGED_SHARE[self._settings.method]
        span = min(self._settings.average, share * self.network.optimizer.iterations)
        self._average.learning_rate = _STEPS_BETWEEN_AVERAGES / (_STEPS_BETWEEN_AVERAGES + span)
        self._average.apply_gradients((own.value, average) for own, average in self._averaged)


def _optimizer(settings: TrainingSettings) -> Optimizer:
    decay = settings.weight_decay
    if settings.optimizer == "sgd":
        return SGD(momentum=settings.momentum, weight_decay=decay)
    if settings.optimizer == "soap":
        return SOAP(beta_1=settings.momentum, weight_decay=decay)
    if settings.optimizer == "adam":
        return Adam(beta_1=settings.momentum, weight_decay=decay)
    return RMSprop(weight_decay=decay)
