"""Compiles or loads every kernel on a throwaway network, so that the budget pays for none."""

from contextlib import suppress

import numpy as np

from azero.errors import InputError, Stopped
from azero.game.hidden import is_hidden
from azero.game.openings import sample_start
from azero.parallel.workers import run_on_workers
from azero.players.search import model_player, rollout_player
from azero.training.data.examples import Examples
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.learner.critic import Critic
from azero.training.learner.learner import Learner
from azero.training.learner.policy_gradient import PolicyGradient
from azero.training.run import Run
from azero.training.selfplay.games import SelfPlay

_FEW_GAMES = 8


def warm_up(run: Run) -> None:
    config = run.config
    agent = run.state.networks.agent.copy()
    players = [model_player(agent, 2)]
    if not is_hidden(run.game):
        players.append(rollout_player(run.game, 2))

    def load_kernels(_worker: object) -> None:
        for player in players:
            player.warm_up()

    load_kernels(0)
    if not isinstance(run.workers, int):
        list(run.workers.each(load_kernels, range(run.workers.cores), lambda: False))
    elif config.selfplay.games and not run.game.is_compiled:
        run_on_workers(load_kernels, config.resources.cores, run.workers, threads=False)
    if config.selfplay.games and not config.by_gradient:
        _begin_a_game(SelfPlay.of(config, agent))

    start = sample_start(run.game)
    movers, legal, returns = start.status
    values = run.game.spec.from_mover(returns, movers)
    examples = Examples.from_dense(start.observe(), movers, values, legal.astype(np.float32), legal)
    replay = ReplayBuffer(1)
    replay.add(0, Examples.merge([examples], np.arange(len(examples))))
    learner = Learner(agent, config.training, config.resources.cores)
    learner.train(replay, 1, 0.0, np.random.default_rng(0), lambda: False)
    if config.by_gradient:
        method = PolicyGradient(config, agent, learner, Critic(run.game, config.seed))
        sampled = method.sampler(0, 0.0).play(np.arange(min(_FEW_GAMES, config.selfplay.games)), 1)
        method.train(sampled, 0.0, np.random.default_rng(0))


def _begin_a_game(selfplay: SelfPlay) -> None:
    """It is stopped at the second time of asking. Chance may have ended it before that."""
    answers = iter([False])
    with suppress(Stopped, InputError):
        selfplay.play(np.arange(1), 1, lambda: next(answers, True))
