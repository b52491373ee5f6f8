"""Evaluates the network during training: rating matches, gating, and labelled positions."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from azero.agent.agent import Agent, load_agent, numbered
from azero.arena.match import Match, play_match
from azero.arena.scoring import accuracy, read_labelled
from azero.core.limits import MAX_GAMES, MAX_SIMS
from azero.core.seeds import derive_all
from azero.core.settings import Settings
from azero.errors import InputError
from azero.parallel import user_files
from azero.parallel.workers import ShouldStop, Workers
from azero.players.base import Player
from azero.players.registry import load_player
from azero.players.search import model_player, rollout_player
from azero.training.evaluation.curve import fit_curve
from azero.training.evaluation.metrics import Metrics

_FEWEST_GAMES, _USUAL_GAMES = 6, 36  # in a round
_GROWTH = 1 / 12  # a round has this share of all games before it, so a long run keeps few models
_OUTGROWN = 0.9  # a mean score against the anchor, above which its games tell little
_MATCH_SEEDS, _GATE_SEEDS = -1, -2  # children of the run's seed; a game's id is its own


class RatingSettings(Settings, frozen=True):
    share: Annotated[float, Meta(ge=0, le=1)] = 0.05  # of the games, and of the time
    sims: Annotated[int, Meta(ge=1, le=MAX_SIMS)] = 32
    anchor: str = ""  # the PLAYER whose rating is 0; the default is a rollout search
    positions: str = ""
    gate: Annotated[float, Meta(ge=0, le=1)] = 0.0  # the score with which a new network takes over
    gate_games: Annotated[int, Meta(ge=2, le=MAX_GAMES)] = 64


class CheckpointEvaluator:
    """Plays the network against earlier ones. Its games follow from the seed and the iteration."""

    def __init__(
        self, agent: Agent, settings: RatingSettings, folder: Path, seed: int, workers: Workers
    ) -> None:
        self._game, self.selfplay_sims, self._settings = agent.game, agent.search.sims, settings
        self._device = agent.network.program.device
        self._folder, self._seed, self._workers = folder, seed, workers
        self._anchor = load_player(settings.anchor, self._game) if settings.anchor else None
        path = settings.positions
        self._labelled = read_labelled(user_files.locate(Path(path)), self._game) if path else None

    @property
    def _cost_of_a_game(self) -> float:
        """In games of self-play."""
        return max(1, self._settings.sims / self.selfplay_sims)

    def score(self, agent: Agent) -> Metrics:
        """Score the raw policy on the labelled positions, which costs little."""
        if self._labelled is None:
            return {}
        return {"accuracy": accuracy(model_player(agent, 0), self._labelled, workers=1)}

    def challenge(self, new: Agent, best: Agent, iteration: int, stop: ShouldStop) -> Metrics:
        players = [model_player(agent, self.selfplay_sims) for agent in (new, best)]
        seed = derive_all(derive_all(self._seed, _GATE_SEEDS), iteration)[0]
        score = self._play(players, self._settings.gate_games, seed, stop).score(0)
        return {"gate_score": score, "promoted": score >= self._settings.gate}

    def affordable_games(self, rated: list[Metrics], earned: float) -> int:
        """Return the size of the next round, or 0 if all would cost more games than `earned`."""
        spent = sum(line["rating_games"] for line in rated)
        games = max(_USUAL_GAMES, int(_GROWTH * spent))
        return games if (spent + games) * self._cost_of_a_game <= earned else 0

    def required_games(self, selfplay_games: int) -> int:
        """Return the size of a round that must be played: about half an iteration's self-play."""
        games = selfplay_games / self._cost_of_a_game / 2 or _USUAL_GAMES
        return int(min(max(games, _FEWEST_GAMES), _USUAL_GAMES))

    def rate(
        self, agent: Agent, iteration: int, rated: list[Metrics], games: int, stop: ShouldStop
    ) -> Metrics:
        """Play a round against earlier models and the anchor, and fit the ratings."""
        opponents = self._opponents(rated)
        model = model_player(agent, self._settings.sims)
        seeds = derive_all(derive_all(derive_all(self._seed, _MATCH_SEEDS), iteration), range(3))
        matches = {
            name: self._play([model, opponent], games // len(opponents), seed, stop)
            for (name, opponent), seed in zip(opponents.items(), seeds, strict=False)
        }
        agent.save(self._snapshot(iteration))
        records = [
            {"opponent": name, "scores": m.scores(0).tolist()} for name, m in matches.items()
        ]
        metrics = {"rating_games": sum(m.games for m in matches.values()), "matches": records}
        curve = fit_curve([*rated, {"iteration": iteration, **metrics}])
        assert curve
        return metrics | dict(zip(("elo", "elo_low", "elo_high"), curve.rating(-1), strict=True))

    def _opponents(self, rated: list[Metrics]) -> dict[str | int, Player]:
        """Return the last rated model, one from half as far into the run, and the anchor."""
        anchor = self._anchor or rollout_player(self._game, self._game.execution.anchor_sims)
        if not rated:
            return {anchor.name: anchor}
        earlier = sorted({rated[(len(rated) - 1) // 2]["iteration"], rated[-1]["iteration"]})
        models = dict[str | int, Player]()
        for iteration in earlier:
            try:
                agent = load_agent(self._snapshot(iteration), self._game, self._device)
                models[iteration] = model_player(agent, self._settings.sims)
            except InputError as error:
                logging.getLogger("azero").warning("%s It plays no rating games.", error)
        matches = (match for line in rated for match in line["matches"])
        scores = [np.mean(m["scores"]) for m in matches if m["opponent"] == anchor.name]
        is_outgrown = models and len(scores) >= 3 and np.mean(scores[-3:]) > _OUTGROWN
        return models if is_outgrown else {anchor.name: anchor, **models}

    def _play(self, players: Sequence[Player], games: int, seed: int, stop: ShouldStop) -> Match:
        fewest = min(self._game.execution.fewest_games, *(each.games_at_once for each in players))
        useful = math.ceil(games / fewest)
        workers = min(self._workers, useful) if isinstance(self._workers, int) else self._workers
        match = play_match(self._game, players, games, seed=seed, workers=workers, should_stop=stop)
        if forfeits := [how for _, how in filter(None, match.concessions) if how.kind == "forfeit"]:
            message = "The anchor lost %d rating games by forfeit. In the first, it %s.\n%s"
            logging.getLogger("azero").warning(message, len(forfeits), *forfeits[0][1:])
        return match

    def _snapshot(self, iteration: int) -> Path:
        return self._folder / numbered("model", iteration)
