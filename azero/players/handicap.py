"""A model at a level. The low levels make mistakes on purpose, among plausible moves.

Each move gives up a fixed share of the player's chance of winning, on average. Between two such
players, the odds in a long game then tend to the ratio of their shares, whatever the game.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from azero.agent.agent import Agent
from azero.core.seeds import derive_all, draw_all
from azero.game.spec import WORST_RESULT, Floats, Integers
from azero.mcts.evaluators import Predictor
from azero.mcts.result import SearchResult
from azero.mcts.settings import SearchSettings
from azero.mcts.tree import Records
from azero.players.base import MoveRequest
from azero.players.levels import Level
from azero.players.search import CACHE_MEGABYTES, PolicyPlayer, SearchPlayer, model_player

_PLAUSIBLE_MOVES = 8  # those with the highest priors
_LEAST_STAKE = 0.1  # so that a player who is losing does not turn flawless
_LEAST_REGRET = 0.3  # added for all moves but the best, since a short search underrates mistakes
_PENALTIES = np.r_[0, 0.1 * 1.04 ** np.arange(256)][:, None]  # logits for a unit of regret


@dataclass
class HandicappedPlayer(SearchPlayer):
    regret: float = 0.0
    temperature: float = 1.0

    def pick(self, found: SearchResult, request: MoveRequest) -> Integers:
        actions = found.actions.copy()
        seeds = derive_all(request.seeds, 0)
        for row, edges in enumerate(found.each_root()):
            if len(tried := edges[(edges["visits"] > 0) | edges["proven"]]) > 1:
                chances = self._chances(tried, actions[row])
                actions[row] = tried["action"][draw_all(chances[None], seeds[row : row + 1])[0]]
        return actions

    def _chances(self, edges: Records, best: int) -> Floats:
        """Return the softened priors, tilted toward good moves until they keep to the regret."""
        is_best = edges["action"] == best
        value = edges["value"][is_best].max(initial=edges["value"].min())
        regrets = np.maximum(value - edges["value"], 0) + _LEAST_REGRET * ~is_best
        chances = np.exp(edges["logit"] / self.temperature - _PENALTIES * regrets)
        chances /= chances.sum(axis=1, keepdims=True)
        too_weak = chances @ regrets > self.regret * (value - WORST_RESULT + _LEAST_STAKE)
        return np.asarray(chances[min(too_weak.sum(), len(chances) - 1)], np.float32)


def level_settings(trained: SearchSettings, level: Level) -> SearchSettings:
    """Return how a model searches at a level. With a regret, it needs values for many moves."""
    settings = trained.for_player(level.sims)
    if not level.regret:
        return settings
    return structs.replace(settings, kind="gumbel", candidates=_PLAUSIBLE_MOVES)


def level_player(
    agent: Agent,
    level: Level,
    name: str = "model",
    frozen: Predictor | None = None,
    cache_megabytes: float = CACHE_MEGABYTES,
) -> SearchPlayer:
    player = model_player(agent, level.sims, name, frozen, cache_megabytes)
    if isinstance(player, PolicyPlayer):
        player.temperature = level.policy_temperature
        return player
    player.seconds = level.seconds
    if not level.regret:
        return player
    return HandicappedPlayer(
        name=name,
        game=agent.game,
        settings=level_settings(agent.search, level),
        make_evaluator=player.make_evaluator,
        seconds=level.seconds,
        regret=level.regret,
        temperature=level.temperature,
    )
