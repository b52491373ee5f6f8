"""Plays games of a network against itself, and turns them into training examples."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np

from azero.agent.agent import Agent
from azero.agent.outputs import LOG_MOVES_UNIT, OUTLOOK, has_outlook
from azero.core.seeds import Seeds, derive_all
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, is_set_up
from azero.game.compiled.game import suppress_faults
from azero.game.fingerprint import SampleGame
from azero.game.openings import first_histories, random_openings
from azero.game.plain.remembering import RememberingGame
from azero.game.spec import Integers
from azero.game.survey import survey
from azero.mcts.evaluators import NetworkEvaluator, Predictor
from azero.mcts.search import Search
from azero.mcts.settings import SearchSettings
from azero.parallel.workers import ShouldStop, Workers, WorkQueue, even_share, run_on_workers
from azero.training.data.examples import Examples
from azero.training.selfplay import fused
from azero.training.selfplay.finished import FinishedGames
from azero.training.selfplay.records import Ending, Share, Step, endings_of, results_by_game
from azero.training.selfplay.restarts import draw_undecided
from azero.training.settings.config import Config, Resources, SelfPlaySettings

# Children of a game's seed. A ply is its own.
_OPENING_LENGTH = -1
_OPENING_MOVES = -2
_LUCK = -3
_RESTART = -4
_HASTE = 0.25  # what a won position gains in value when the log of its moves left falls by 1
# Games in flight:
_EFFICIENT_IN_A_KERNEL = 16
_EFFICIENT_IN_PYTHON = 64
_TREES_IN_CACHE = 48
_SAMPLE_GAMES = 32
_SAMPLE_ACTIONS = 2000


@dataclass(frozen=True)
class SelfPlayResult:
    examples: Examples  # game by game, in order of play, and then the proofs likewise
    game_ids: Integers  # of each example
    rows: Integers  # in `played`, of each example but the proofs
    simulations: int
    played: FinishedGames
    starts: list[History]  # positions of these games, for later ones to start from
    rules_shares: dict[str, float]  # of the workers' time, by method of rules in Python
    started: float  # by `perf_counter`
    finished: float

    @property
    def endings(self) -> list[Ending]:
        return self.played.endings

    @property
    def moves(self) -> int:
        """The number of positions in which a move was chosen."""
        return len(self.played.games)

    def sample(self) -> list[SampleGame]:
        """Return a few games that the rules have ended, by which a change of rules may show."""
        games = list[SampleGame]()
        actions = 0
        for ending in self.endings[:_SAMPLE_GAMES]:
            actions += len(ending.history)
            if actions <= _SAMPLE_ACTIONS and not (ending.at_limit or is_set_up(ending.history)):
                games.append((ending.history, ending.result))
        return games


@dataclass(frozen=True)
class SelfPlay:
    """A game depends on the weights, the settings, the starts, the seed and its id alone."""

    game: Game
    predict: Predictor
    search: SearchSettings
    settings: SelfPlaySettings
    resources: Resources
    seed: int
    symmetries: bool  # whether symmetric positions share an entry of the cache
    starts: Sequence[History] = ()
    outlook: int = 0  # the numbers that `predict` gives after the values

    @classmethod
    def of(cls, config: Config, agent: Agent, starts: Sequence[History] = ()) -> "SelfPlay":
        hurries = has_outlook(agent.network) and _is_won_or_lost(agent.game)
        return cls(
            game=agent.game,
            predict=agent.freeze(config.selfplay.quantize, outlook=hurries),
            search=config.search,
            settings=config.selfplay,
            resources=config.resources,
            seed=config.seed,
            symmetries=config.training.symmetries,
            starts=starts,
            outlook=OUTLOOK if hurries else 0,
        )

    def play(
        self,
        ids: Integers,
        workers: Workers,
        should_stop: ShouldStop = lambda: False,
        on_finished: Callable[[int], object] = lambda count: None,
    ) -> SelfPlayResult:
        """Play the games of these ids. Workers share one queue, so a slow core holds nobody up."""
        started = time.perf_counter()
        job = partial(self._work, ids, self._in_flight(len(ids), workers))
        threads = self.game.is_compiled
        found = run_on_workers(job, len(ids), workers, threads, should_stop, on_finished)
        shares = [share for share in found if share]
        if not shares:
            raise InputError("Chance ended every game before a move. Raise 'selfplay.games'.")
        # This order does not depend on which worker played what.
        played_games = np.concatenate([share.games for share in shares])
        proof_games = np.concatenate([share.proof_games for share in shares])
        by_game = np.argsort(played_games, kind="stable")
        order = np.concatenate([by_game, len(by_game) + np.argsort(proof_games, kind="stable")])
        parts = [share.examples for share in shares] + [share.proofs for share in shares]
        examples = Examples.merge(parts, order)
        endings = sorted(ending for share in shares for ending in share.endings)
        games = played_games[by_game]
        results = results_by_game(endings, len(ids), self.game.spec.players)
        played = FinishedGames(
            game=self.game,
            endings=endings,
            games=games,
            depths=np.concatenate([share.depths for share in shares])[by_game],
            boards=examples.boards[: len(games)],
            movers=examples.movers[: len(games)],
            results=self.search.scale.to_values(results)[games],
            values=np.concatenate([share.search_values for share in shares])[by_game],
            played_values=np.concatenate([share.played_values for share in shares])[by_game],
        )
        returns = played.returns(self.settings.result_weight)
        examples.values[: len(games)] = self.game.spec.from_mover(returns, played.movers)
        is_skipped = np.concatenate([share.is_skipped for share in shares])[by_game]
        rows = np.flatnonzero(~is_skipped | is_skipped.all())  # the learner needs something
        kept = np.concatenate([rows, np.arange(len(games), len(examples))])
        return SelfPlayResult(
            examples=examples.take(kept),
            game_ids=ids[np.concatenate([played_games, proof_games])[order[kept]]],
            rows=rows,
            simulations=sum(share.simulations for share in shares),
            played=played,
            starts=self._next_starts(played, ids),
            rules_shares=_rules_shares(shares),
            started=started,
            finished=time.perf_counter(),
        )

    def _in_flight(self, games: int, workers: Workers) -> int:
        """Games and cores differ in speed, so half of the games wait for whichever is free."""
        share = even_share(games, workers)
        if isinstance(workers, int) and workers > 1 and self.resources.device == "cpu":
            efficient = _EFFICIENT_IN_A_KERNEL if self.game.is_compiled else _EFFICIENT_IN_PYTHON
            share = min(share, max(efficient, share // 2))
        return min(self.resources.parallel, share)

    def _work(self, ids: Integers, in_flight: int, queue: WorkQueue) -> Share | None:
        """Every game is finished, or the examples would favour short ones."""
        started = time.perf_counter()
        seeds = derive_all(self.seed, ids)
        luck = derive_all(seeds, _LUCK)
        game = self.game if self.game.is_compiled else RememberingGame(self.game.plain)
        rules_seconds = game.seconds.copy()
        search = Search(
            game,
            NetworkEvaluator(
                game, self.predict, self.settings.cache_mb, self.symmetries, self.outlook
            ),
            self._widened_search(),
            queue.should_stop,
            explore=True,
            proofs=self.settings.proofs,
            skipped_share=self.settings.skip_decided,
            haste=_HASTE * LOG_MOVES_UNIT if self.outlook else 0.0,
        )
        positions = PositionBatch.initial(game, 0)
        games = np.arange(0)
        steps = list[Step]()
        endings = list[Ending]()
        is_fused = search.fused is not None
        most_trees = _TREES_IN_CACHE if self.resources.device == "cpu" else in_flight
        while True:
            # Openings are cheap only in bulk, so games join once half of the places are free.
            while 2 * len(games) <= in_flight and len(
                joining := queue.take(in_flight - len(games))
            ):
                openings = self._openings(game, joining, ids[joining], seeds[joining])
                positions = PositionBatch.join([positions, openings[openings.live]])
                games = np.concatenate([games, joining[openings.live]])
            if not len(games):
                break
            flight = games, positions, seeds[games], luck[games]
            made = None
            if is_fused:
                with suppress_faults():
                    made = fused.play_on(search, most_trees, *flight)
                is_fused = made is not None
            step, positions = made or _play_on(search, *flight)
            steps.append(step)
            if not (live := positions.live).all():
                ended = endings_of(games[~live], positions[~live])
                endings += ended
                queue.report(len(ended))
                positions = positions[live]
                games = games[live]
        if not steps:
            return None
        seconds = time.perf_counter() - started
        return Share.of(game, steps, endings, seconds, self.game.seconds - rules_seconds)

    def _widened_search(self) -> SearchSettings:
        """Among many moves, a policy sharpens slowly unless each search compares several."""
        fewest = min(self.settings.candidates, self.search.sims)
        count = self.search.candidates or max(self.search.candidates_for(self.search.sims), fewest)
        return msgspec.structs.replace(self.search, candidates=count)

    def _openings(self, game: Game, games: Integers, ids: Integers, seeds: Seeds) -> PositionBatch:
        lengths = derive_all(seeds, _OPENING_LENGTH) % (self.settings.opening + 1)
        share = self.settings.restarts if self.starts else 0
        rows = np.flatnonzero(derive_all(seeds, _RESTART) % 2**32 < share * 2**32)
        lengths[rows] = 0
        histories = first_histories(game, ids)
        for row in rows.tolist():
            histories[row] = self.starts[games[row] % len(self.starts)]
        return random_openings(game, lengths, derive_all(seeds, _OPENING_MOVES), histories)

    def _next_starts(self, played: FinishedGames, ids: Integers) -> list[History]:
        if not self.settings.restarts:
            return []
        own = np.arange(len(played.games)), played.movers
        rng = np.random.default_rng([self.seed, ids[0]])
        rows = draw_undecided(played.values[own], played.results[own], len(ids), rng)
        histories = {ending.game: ending.history for ending in played.endings}
        places = zip(played.games[rows].tolist(), played.depths[rows].tolist(), strict=True)
        return [histories[game][:depth] for game, depth in places]


def _play_on(
    search: Search, games: Integers, positions: PositionBatch, seeds: Seeds, luck: Seeds
) -> tuple[Step, PositionBatch]:
    """Make one move in each game."""
    found = search(positions, derive_all(seeds, positions.plies))
    return Step.of(games, positions, found), positions.after(found.actions).settled(luck)


def _is_won_or_lost(game: Game) -> bool:
    """In a game for points, a quicker end could cost some of them."""
    return game.spec.zero_sum and bool(np.isin(survey(game).results, (-1, 0, 1)).all())


def _rules_shares(shares: list[Share]) -> dict[str, float]:
    in_rules = sum((share.rules_seconds for share in shares), Counter[str]())
    total = sum(share.seconds for share in shares)
    return {method: seconds / total for method, seconds in in_rules.most_common()}
