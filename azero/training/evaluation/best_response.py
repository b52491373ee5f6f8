"""How much a best response gains against a model's policy, summed over the seats: its NashConv.

Elo against earlier models can rise while a strategy grows easy to exploit, and this cannot.
"""

import math
import time
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from azero.agent.agent import Agent
from azero.core.seeds import derive_all
from azero.game.spec import Floats, Integers
from azero.mcts.evaluators import Predictor
from azero.parallel.workers import Workers
from azero.training.evaluation.metrics import Metrics
from azero.training.learner.critic import Critic
from azero.training.learner.learner import Learner
from azero.training.learner.policy_gradient import PolicyGradient
from azero.training.selfplay.records import results_by_game
from azero.training.selfplay.sampling import Rivals, Sampler
from azero.training.settings.config import Config

_SEEDS = -3  # a child of the run's seed
_TRAINING_SHARE = 0.65  # of the effort; the rest measures
_ENTROPY = 0.005
_SHARPNESS = 20.0  # a best response has no need to mix its moves


class Effort(NamedTuple):
    """Whichever runs out first ends the work."""

    rounds: float
    seconds: float


def trained_response(
    config: Config, model: Agent, critic: Critic, workers: Workers, effort: Effort
) -> Metrics:
    """Train an opponent against the model, and measure its gain on new games: a lower bound."""
    started = time.perf_counter()
    training_seed, test_seed = derive_all(derive_all(config.seed, _SEEDS), [0, 1]).tolist()
    games = np.arange(config.selfplay.games)
    seats = model.game.spec.players
    fixed = model.freeze()

    def progress(rounds: int) -> float:
        return max(rounds / effort.rounds, (time.perf_counter() - started) / effort.seconds)

    opponent = _opponent(config, model, critic)
    for rounds in count():
        if (share := progress(rounds) / _TRAINING_SHARE) >= 1:
            break
        # All seats take part in each round, since batch norm needs alike batches.
        ids = rounds * len(games) + games
        sampled = opponent.sampler(training_seed, share, Rivals(fixed, ids % seats)).play(
            ids, workers
        )
        is_own = sampled.games.examples.movers == sampled.games.game_ids % seats
        opponent.train(sampled, share, np.random.default_rng([config.seed, rounds]), is_own)

    sampler = Sampler(model.game, fixed, config.search.scale, test_seed)
    response = partial(_sharpened, opponent.agent.freeze())
    uniform = partial(_flattened, fixed)
    leads = _gains(sampler, fixed, uniform, games, workers)
    gains = list[Floats]()
    while not gains or progress(rounds + len(gains)) < 1:
        gains.append(_gains(sampler, response, fixed, len(gains) * len(games) + games, workers))
    all_gains = np.concatenate(gains)
    return {
        "response_gain": float(all_gains.mean()),
        "response_margin": _margin(all_gains),
        "response_games": rounds * len(games),
        "lead_over_random": float(leads.mean()),
        "lead_margin": _margin(leads),
    }


def _opponent(config: Config, model: Agent, critic: Critic) -> PolicyGradient:
    """It starts with all that the model and its critic know."""
    config = replace(config, training=replace(config.training, entropy=_ENTROPY, magnet=0.0))
    agent = model.copy()
    own_critic = Critic(model.game, config.seed)
    own_critic.network.set_weights(critic.network.get_weights())
    return PolicyGradient(config, agent, Learner(agent, config.training, threads=1), own_critic)


def _gains(
    sampler: Sampler, challenger: Predictor, others: Predictor, ids: Integers, workers: Workers
) -> Floats:
    """For each deal, sum what the seats gain if each alone is played by the challenger."""
    spec = sampler.game.spec

    def results(predict: Predictor, rivals: Rivals | None) -> Floats:
        own = Sampler(sampler.game, predict, sampler.scale, sampler.seed, rivals=rivals)
        endings = own.play(ids, workers).games.endings
        return np.asarray(spec.in_units(results_by_game(endings, len(ids), spec.players)))

    gains = -results(others, None).sum(axis=1)
    for seat in range(spec.players):
        gains += results(challenger, Rivals(others, np.full(len(ids), seat)))[:, seat]
    return np.asarray(gains)


def _sharpened(predict: Predictor, boards: Floats) -> tuple[Floats, Floats]:
    logits, values = predict(boards)
    return _SHARPNESS * logits, values


def _flattened(predict: Predictor, boards: Floats) -> tuple[Floats, Floats]:
    logits, values = predict(boards)
    return np.zeros_like(logits), values


def _margin(samples: Floats) -> float:
    """Return half of the mean's 95% interval."""
    return float(1.96 * samples.std() / math.sqrt(len(samples)))
