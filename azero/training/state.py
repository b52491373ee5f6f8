"""All that learning has reached. It knows nothing of files."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from azero import nn
from azero.agent.agent import Agent
from azero.agent.equivariance import make_equivariant
from azero.agent.networks import require_own_within_limits, untrained_network, with_outlook
from azero.agent.outputs import without_further_outputs
from azero.agent.own_network import build_own, require_targets
from azero.agent.target import Target
from azero.agent.transfer import transfer_weights
from azero.authoring.loading.sources import Reference
from azero.core.files import Arrays
from azero.game.base import Game
from azero.game.batch import History
from azero.nn import storage
from azero.nn.initializers import seeded
from azero.training.data.examples import Examples
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.learner.critic import Critic
from azero.training.learner.learner import Learner
from azero.training.learner.policy_gradient import PolicyGradient
from azero.training.selfplay.games import SelfPlayResult
from azero.training.settings.config import Config

EARLIER = "/earlier"  # in the names of the weights that play ahead
CRITIC = "critic:"  # before the names of its weights


def new_agent(config: Config, game: Game, start: nn.Model | None = None) -> Agent:
    """Return an agent of the config's size, which knows what any network to start from does."""
    targets = dict[str, Target]()
    reference = Reference.parse(config.network.kind)
    if start is not None and config.network.is_own:
        network = storage.rebuild(storage.describe(start), storage.weight_arrays(start))
        if reference and len(network.outputs) > 2:
            _, targets = build_own(reference, game.spec, config.seed)
            require_targets(network, targets, game.spec, reference)
        else:
            network = without_further_outputs(network)
    elif reference:
        network, targets = build_own(reference, game.spec, config.seed)
    else:
        network = untrained_network(game, config.network, config.seed)
    if config.training.equivariant and not config.network.is_own:
        make_equivariant(network, game.spec)
    if config.training.outlook:
        network = with_outlook(network)
    if config.network.is_own:
        require_own_within_limits(network, config.training.batch_size)
    elif start is not None:
        transfer_weights(start, network)
    network.to(config.resources.device)
    return Agent(game, network, config.hyperparameters(), targets=targets)


class Networks:
    """The networks of a run, at the size to which they have grown."""

    def __init__(self, config: Config, agent: Agent, best: Agent | None, threads: int) -> None:
        """`best` is apart from the agent only if a gate or held-out examples choose it."""
        self.config = config
        self.agent = agent  # the moving average of the learner's weights
        self.best = best or agent  # what plays, and is saved as the model
        with seeded(config.seed):  # for any dropout
            self.learner = Learner(agent, config.training, threads)
        # For this iteration's games and the next ones': older copies, and last the best itself.
        self.for_selfplay = [self.best.copy() for _ in range(config.selfplay.overlap)] + [self.best]
        self._threads = threads
        self.policy_gradient: PolicyGradient | None = None
        if config.by_gradient:
            critic = Critic(agent.game, config.seed)
            self.policy_gradient = PolicyGradient(config, agent, self.learner, critic)

    def resized(self, config: Config) -> "Networks":
        """The optimiser starts afresh."""

        def heir(old: Agent) -> Agent:
            new = new_agent(config, old.game, old.network)
            return replace(old, network=new.network, config=new.config)

        best = None if self.best is self.agent else heir(self.best)
        return Networks(config, heir(self.agent), best, self._threads)

    def promote(self) -> None:
        self.best.network.set_weights(self.agent.network.get_weights())

    def age(self) -> None:
        for older, newer in pairwise(self.for_selfplay):
            older.network.set_weights(newer.network.get_weights())

    def arrays(self) -> Arrays:
        """The agent's weights have their plain names, so that a checkpoint is also a model."""
        trained = self.learner.network
        by_suffix = {"": self.agent.network, "/trained": trained}
        if self.best is not self.agent:
            by_suffix["/best"] = self.best.network
        for number, agent in enumerate(self.for_selfplay[:-1]):
            by_suffix[f"{EARLIER}{number}"] = agent.network
        arrays = Arrays()
        for suffix, network in by_suffix.items():
            arrays |= {name + suffix: own for name, own in storage.weight_arrays(network).items()}
        if self.policy_gradient:
            critic = self.policy_gradient.critic.network
            parts = storage.weight_arrays(critic) | storage.optimizer_arrays(
                critic, critic.optimizer
            )
            arrays |= {CRITIC + name: array for name, array in parts.items()}
        return arrays | storage.optimizer_arrays(trained, trained.optimizer)

    def are_finite(self) -> bool:
        return all(np.isfinite(array).all() for array in storage.on_host(self.arrays()).values())


@dataclass
class Validation:
    examples: Examples  # which are held out
    losses: list[float] = field(default_factory=list)  # by iteration

    @property
    def iterations_since_best(self) -> int:
        return len(self.losses) - 1 - int(np.argmin(self.losses)) if self.losses else 0


@dataclass
class State:
    networks: Networks
    replay: ReplayBuffer
    starts: list[list[History]]  # for each of `networks.for_selfplay`
    validation: Validation | None
    iteration: int = 0  # the number that are finished
    seconds: float = 0.0
    grown_at: int = 0  # the examples so far at the last growth

    @classmethod
    def initial(
        cls, config: Config, agent: Agent, held_out: Examples | None, threads: int
    ) -> "State":
        best = agent.copy() if config.rating.gate or held_out else None
        return cls(
            networks=Networks(config, agent, best, threads),
            replay=ReplayBuffer(config.training.replay_size, config.training.window),
            starts=[[] for _ in range(config.selfplay.overlap + 1)],
            validation=Validation(held_out) if held_out else None,
        )

    def grow(self, examples: int) -> None:
        """Take on the settings for that many examples."""
        config = self.networks.config.grown(examples)
        if config != self.networks.config:
            self.networks = self.networks.resized(config)
            self.grown_at = examples

    def add_games(self, games: SelfPlayResult) -> None:
        """Store this iteration's games, and move on to the next one's weights and starts."""
        self.replay.add(self.iteration + 1, self.networks.learner.examples_of(games))
        self.starts = [*self.starts[1:], games.starts]
        self.networks.agent.sample_games[:] = games.sample()
        self.networks.age()

    @property
    def has_stopped_improving(self) -> bool:
        patience = self.networks.config.training.patience
        return bool(self.validation and 0 < patience <= self.validation.iterations_since_best)
