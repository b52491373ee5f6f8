"""Evaluates the network during training: rating matches, gating, and labelled positions."""

import logging
import math
import time
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from azero.agent.agent import Agent, numbered, read_model
from azero.arena.match import Match, play_match, seatings
from azero.arena.scoring import accuracy, read_labelled
from azero.core.files import without_folders
from azero.core.seeds import derive_all
from azero.errors import InputError
from azero.game.base import Game
from azero.parallel import user_files
from azero.parallel.workers import ShouldStop, Workers
from azero.players.base import Player
from azero.players.registry import load_player
from azero.players.search import model_player
from azero.training.evaluation.curve import comparable, fit_curve
from azero.training.evaluation.game_tree import GameTree, build_tree
from azero.training.evaluation.metrics import Metrics
from azero.training.evaluation.timed_match import MatchTimer
from azero.training.settings.config import Config

_FEWEST_GAMES = 6  # in a round
_USUAL_GAMES = 36
_GAMES_OF_POLICIES = 600  # which are quick, and largely luck
_GROWTH = 1 / 12  # a round has this share of all games before it, so a long run keeps few models
_GAMES_FOR_A_THREAD = 32  # with fewer, threads mostly wait for the GIL
_OUTGROWN = 0.9  # a mean score against the anchor, above which its games tell little
# Children of the run's seed. A game's id is its own.
_MATCH_SEEDS = -1
_GATE_SEEDS = -2


def affordable_games(config: Config, rated: list[Metrics], earned: float) -> int:
    """Return the size of the next round, or 0 if all would cost more games than `earned`."""
    spent = sum(line["rating_games"] for line in rated)
    games = max(_usual_games(config), int(_GROWTH * spent))
    return games if (spent + games) * _cost_of_a_game(config) <= earned else 0


def required_games(config: Config) -> int:
    """Return the size of a round that must be played: about half an iteration's self-play."""
    selfplay_games = config.selfplay.games * config.selfplay.rounds
    games = selfplay_games / _cost_of_a_game(config) / 2 or _USUAL_GAMES
    return int(min(max(games, _FEWEST_GAMES), _usual_games(config)))


def _usual_games(config: Config) -> int:
    return _GAMES_OF_POLICIES if config.by_gradient else _USUAL_GAMES


def _cost_of_a_game(config: Config) -> float:
    """In games of self-play."""
    return max(1, config.rating.sims / config.search.sims)


class CheckpointEvaluator:
    """Plays the network against earlier ones. Its games follow from the seed and the iteration."""

    def __init__(self, game: Game, config: Config, folder: Path, workers: Workers) -> None:
        self._game = game
        self._settings = config.rating
        self._by_gradient = config.by_gradient
        self._seed = config.seed
        self._device = config.resources.device
        self._folder = folder
        self._workers = workers
        self._is_beside_selfplay = bool(config.minutes and config.selfplay.overlap)
        # For matches against the anchor, which has a name, and against models, which have numbers.
        self._timers = {kind: MatchTimer(len(seatings(game))) for kind in (str, int)}
        self._anchor = load_player(config.rating.anchor, game)
        for warning in self._anchor.warnings:
            logging.getLogger("azero").warning("Warning about the anchor: %s", warning)
        path = config.rating.positions
        self._labelled = read_labelled(user_files.locate(Path(path)), game) if path else None

    def score(self, agent: Agent) -> Metrics:
        """Score the raw policy on any labelled positions or small tree, which costs little."""
        metrics = Metrics()
        if self._labelled:
            metrics["accuracy"] = accuracy(model_player(agent, 0), self._labelled, workers=1)
        if tree := self._tree:
            metrics["nash_conv"] = tree.nash_conv(tree.policy_of(agent.freeze()))
            metrics["random_nash_conv"] = tree.nash_conv(tree.random_policy())
        return metrics

    @cached_property
    def _tree(self) -> GameTree | None:
        return build_tree(self._game) if self._by_gradient and self._settings.share else None

    def challenge(self, new: Agent, best: Agent, iteration: int, stop: ShouldStop) -> Metrics:
        players = [model_player(agent, agent.search.sims) for agent in (new, best)]
        seed = derive_all(derive_all(self._seed, _GATE_SEEDS), iteration)[0]
        score = self._play(players, seed, self._settings.gate_games, 0, stop).score(0)
        return {"gate_score": score, "promoted": score >= self._settings.gate}

    def rate(
        self,
        agent: Agent,
        iteration: int,
        rated: list[Metrics],
        games: int,
        seconds: float,
        stop: ShouldStop,
    ) -> Metrics:
        """Play a round against earlier models and the anchor, as far as the seconds allow."""
        deadline = time.perf_counter() + seconds
        rated = comparable(rated, len(seatings(self._game)), self._by_gradient)
        if not (self._timers[str].fits(seconds) or (rated and self._timers[int].fits(seconds))):
            return {}
        opponents = self._opponents(rated)
        model = model_player(agent, self._settings.sims)
        seeds = derive_all(derive_all(derive_all(self._seed, _MATCH_SEEDS), iteration), range(3))
        matches = dict[str | int, Match]()
        for place, (name, opponent) in enumerate(opponents.items()):
            timer = self._timers[type(name)]
            left = deadline - time.perf_counter()
            share = left / (len(opponents) - place)
            play = partial(self._play, [model, opponent], seeds[place])
            allowed = share if timer.is_measured and timer.fits(share) else left
            if match := timer.play(play, games // len(opponents), allowed, stop):
                matches[name] = match
        if not matches:
            return {}
        agent.save(self._snapshot(iteration))
        metrics: Metrics = {
            "rating_games": sum(match.games for match in matches.values()),
            "matches": [
                {"opponent": name, "scores": match.scores(0).tolist()}
                for name, match in matches.items()
            ],
        }
        if self._by_gradient:
            metrics["by_gradient"] = True
        if not self._game.results.has_rivals:
            results = np.concatenate([match.results(0) for match in matches.values()])
            metrics["rated_result"] = float(self._game.spec.in_units(results.mean()))
        curve = fit_curve([*rated, {"iteration": iteration, **metrics}])
        assert curve
        return metrics | dict(zip(("elo", "elo_low", "elo_high"), curve.rating(-1), strict=True))

    def prepare_final_round(self) -> None:
        """No time needs saving for later, so each match is worth a try, and may use every core."""
        self._is_beside_selfplay = False
        for timer in self._timers.values():
            timer.must_try = True

    def _opponents(self, rated: list[Metrics]) -> dict[str | int, Player]:
        """Return the anchor, the last rated model, and one from half as far into the run."""
        anchor = self._anchor
        name = without_folders(anchor.name)
        if not rated:
            return {name: anchor}
        earlier = sorted({rated[(len(rated) - 1) // 2]["iteration"], rated[-1]["iteration"]})
        models = dict[str | int, Player]()
        for iteration in earlier:
            try:
                _, network, header = read_model(self._snapshot(iteration))
            except InputError as error:
                logging.getLogger("azero").warning("%s It plays no rating games.", error)
            else:
                agent = Agent(self._game, network.to(self._device), header["config"])
                models[iteration] = model_player(agent, self._settings.sims)
        matches = (match for line in rated for match in line["matches"])
        scores = [np.mean(match["scores"]) for match in matches if match["opponent"] == name]
        is_outgrown = models and len(scores) >= 3 and np.mean(scores[-3:]) > _OUTGROWN
        return models if is_outgrown else {name: anchor, **models}

    def _play(
        self, players: Sequence[Player], seed: int, games: int, first: int, stop: ShouldStop
    ) -> Match:
        efficient = _GAMES_FOR_A_THREAD if self._game.is_compiled else 1
        fewest = min(efficient, *(each.games_at_once for each in players))
        workers = self._workers
        if isinstance(workers, int):
            # Self-play has the warm processes, and new ones would take seconds to start.
            is_alone = self._is_beside_selfplay and not self._game.is_compiled
            workers = 1 if is_alone else min(workers, math.ceil(games / fewest))
        match = play_match(
            self._game, players, games, first=first, seed=seed, workers=workers, should_stop=stop
        )
        if forfeits := [how for _, how in filter(None, match.concessions) if how.kind == "forfeit"]:
            message = "The anchor lost %d rating games by forfeit. In the first, it %s.\n%s"
            logger = logging.getLogger("azero")
            logger.warning(message, len(forfeits), forfeits[0].reason, forfeits[0].details)
        return match

    def _snapshot(self, iteration: int) -> Path:
        return self._folder / numbered("model", iteration)
