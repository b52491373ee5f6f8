"""A regularised policy gradient, for games in which search would cheat.

Each round is a step of magnetic mirror descent (Sokota et al. 2023). The policy moves towards the
better moves, and is held back by an entropy bonus and by a magnet: the moving average of its own
weights. Without those two, strategies that beat each other would take turns for ever.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from azero.agent.agent import Agent
from azero.game.spec import Floats, Integers, Mask
from azero.game.survey import THOROUGH, survey
from azero.mcts.evaluators import Predictor
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.learner.critic import Critic, retrace
from azero.training.learner.learner import Learner
from azero.training.selfplay.sampling import Rivals, SampledGames, Sampler, exploring, log_policies
from azero.training.settings.config import Config

_EXPLORATION = 0.05  # the share of random moves, so that a rare move is met and answered
_FIRST_EXPLORATION = 4  # times the last
_STEP_SIZE = 0.25  # of the policy in a round
_FIRST_ENTROPY = 10  # times the last
# Shares of a random policy's entropy. From the first down to the second, the bonus rises.
_MIXED = 0.5
_PREDICTABLE = 0.3
_CORRECTION = 0.5  # the share of the critic's error on the move played that is made up for
_MOST_CORRECTION = 3.0  # however unlikely that move was
_NEGLIGIBLE = 0.002  # as a share of a random move's probability
_LOWEST_LOG = -12.0
_LEAST_SPREAD = 0.05  # of the results
_LOWEST_TARGET = -0.9  # which stays clear of the mark of an illegal move
_CRITIC_RATE = 1.5  # times the policy's


@dataclass(frozen=True)
class PolicyGradient:
    config: Config
    agent: Agent  # the magnet
    learner: Learner
    critic: Critic

    def sampler(self, seed: int, progress: float, rivals: Rivals | None = None) -> Sampler:
        """The games are played by the newest weights."""
        scale = self.config.search.scale
        exploration = _EXPLORATION * _FIRST_EXPLORATION ** (1 - min(1, progress))
        return Sampler(self.agent.game, self.newest(), scale, seed, exploration, rivals)

    def newest(self) -> Predictor:
        return replace(self.agent, network=self.learner.network).freeze()

    def train(
        self,
        sampled: SampledGames,
        progress: float,
        rng: np.random.Generator,
        is_own: Mask | None = None,
    ) -> dict[str, float]:
        """Learn from one round of games, or only from its own moves in them. Return the losses."""
        examples = sampled.games.examples
        rows = np.arange(len(examples)) if is_own is None else np.flatnonzero(is_own)
        if not len(rows):
            return {}
        policies, legal = examples.to_dense(self.agent.game.spec.actions)
        behaviour = exploring(policies, legal, sampled.exploration)
        rate = self.learner.rate_at(progress)
        values, errors = self._criticize(sampled, rows, policies, behaviour, rate, rng)

        spread = self._spread(sampled)
        gains = values / spread - self._penalties(examples.boards, policies, legal, progress)
        gains -= _mean(gains, policies)
        # The plain gradient weighs a move by its probability, so a rare one would hardly recover.
        steps = np.sqrt(behaviour) * gains
        # A move that is as good as never played is pushed no further, or its logit would run away.
        is_negligible = policies * legal.sum(axis=1, keepdims=True) < _NEGLIGIBLE
        steps[is_negligible & (steps < 0)] = 0
        played = np.arange(len(examples)), sampled.moves
        weights = np.minimum(1 / np.sqrt(behaviour[played] + 1e-9), _MOST_CORRECTION)
        steps[played] += _CORRECTION * weights * errors / spread
        steps -= policies * steps.sum(axis=1, keepdims=True)

        targets = np.maximum(policies + _STEP_SIZE * steps, _LOWEST_TARGET)
        examples = self.learner.examples_of(sampled.games)
        examples = replace(examples, shares=targets[legal].astype(np.float32))
        fresh = ReplayBuffer(len(rows))
        fresh.add(0, examples.take(rows))
        count = self.learner.steps_for(len(rows), fresh)
        losses = self.learner.train(fresh, count, rate, rng, lambda: False)
        return losses | {"critic_loss": float(np.mean(errors**2)), "learning_rate": rate}

    def _criticize(
        self,
        sampled: SampledGames,
        rows: Integers,
        policies: Floats,
        behaviour: Floats,
        rate: float,
        rng: np.random.Generator,
    ) -> tuple[Floats, Floats]:
        """Return the critic's value of each move, and its error on those played.

        Then train it on those rows.
        """
        examples = sampled.games.examples
        inputs = self.critic.inputs(sampled)
        values = self.critic.move_values(inputs)
        played: tuple[Integers, Integers] = np.arange(len(examples)), sampled.moves
        ratios = np.minimum(1, policies[played] / (behaviour[played] + 1e-9))
        returns = examples.values[:, 0].copy()
        retrace(
            sampled.games.game_ids,
            examples.movers,
            expected=_mean(values, policies)[:, 0].copy(),
            of_moves=values[played],
            traces=(self.config.selfplay.result_weight * ratios).astype(np.float32),
            later=np.empty(self.agent.game.spec.players, np.float32),
            returns=returns,
        )
        targets = values.copy()
        targets[played] = returns
        optimizer = self.critic.network.optimizer
        optimizer.learning_rate = _CRITIC_RATE * rate
        optimizer.iterations = self.learner.network.optimizer.iterations  # which is stored
        batch_size = math.ceil(self.config.training.batch_size / 2)
        self.critic.train(inputs[rows], targets[rows], batch_size, rng)
        return values, returns - values[played]

    def _penalties(self, boards: Floats, policies: Floats, legal: Mask, progress: float) -> Floats:
        """Return the gradient of the two regularisers for each move."""
        settings = self.config.training
        logs = np.log(np.maximum(policies, math.exp(_LOWEST_LOG)))
        mixing = -(policies * logs).sum() / max(1e-9, np.log(legal.sum(axis=1)).sum())
        entropy = settings.entropy * self._entropy_factor(progress, mixing)
        magnet = log_policies(self.agent.freeze()(boards.astype(np.float32))[0], legal)
        magnet = np.maximum(magnet, _LOWEST_LOG)
        return np.where(legal, entropy * logs + settings.magnet * (logs - magnet), 0)

    def _entropy_factor(self, progress: float, mixing: float) -> float:
        """A predictable policy meets too few other lines to learn that a rival can exploit it."""
        factor = float(_FIRST_ENTROPY ** (1 - min(1, progress)))
        if not self.agent.game.results.has_rivals:
            return factor
        return float(np.interp(mixing, [_PREDICTABLE, _MIXED], [_FIRST_ENTROPY, factor]))

    def _spread(self, sampled: SampledGames) -> float:
        """The regularisers are in units of this, so that they suit results of any size."""
        played = np.array([ending.result for ending in sampled.games.endings], np.float32)
        # Self-play alone would not do: if it settles into draws, the regularisers would fade.
        at_random = survey(self.agent.game, THOROUGH).results
        to_values = self.config.search.scale.to_values
        spreads = [to_values(own).std(axis=0).mean() for own in (played, at_random) if len(own)]
        return float(max(_LEAST_SPREAD, *spreads))


def _mean(numbers: Floats, policies: Floats) -> Floats:
    return np.asarray((numbers * policies).sum(axis=1, keepdims=True))
