"""Plays games of a network against itself, and turns them into training examples."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from azero.core.limits import MAX_GAMES, MAX_OPENING
from azero.core.seeds import Seeds, derive_all
from azero.core.settings import Settings
from azero.errors import InputError
from azero.game.base import Floats, Game, Integers, Mask, States
from azero.game.fingerprint import SampleGame
from azero.game.positions import History, Positions, random_openings
from azero.parallel.workers import ShouldStop, Workers, WorkQueue, even_share, run_on_workers
from azero.search.evaluators import NetworkEvaluator, Predictor
from azero.search.result import SearchResult
from azero.search.search import Search
from azero.search.settings import SearchSettings
from azero.training.data.examples import Examples, SparsePolicies
from azero.training.restarts import draw_undecided

# Children of a game's seed. A ply is its own.
_OPENING_LENGTH, _OPENING_MOVES, _LUCK, _RESTART = -1, -2, -3, -4
_EFFICIENT_BATCH = 64  # games in flight
_SAMPLE_GAMES, _SAMPLE_ACTIONS = 32, 2000


class SelfPlaySettings(Settings, frozen=True):
    games: Annotated[int, Meta(ge=0, le=MAX_GAMES)] = 256  # an iteration
    parallel: Annotated[int, Meta(ge=1, le=4096)] = 256  # games in flight in each worker
    opening: Annotated[int, Meta(ge=0, le=MAX_OPENING)] = 6  # random moves, at most
    candidates: Annotated[int, Meta(ge=0, le=1024)] = 0  # the fewest, unless `search` sets them
    restarts: Annotated[float, Meta(ge=0, le=1)] = 0.5  # the share that starts in an earlier game
    result_weight: Annotated[float, Meta(ge=0, le=1)] = 0.9  # the lambda of TD(lambda)
    proofs: Annotated[int, Meta(ge=0, le=1000)] = 0  # further examples from each search, at most
    cache_mb: Annotated[float, Meta(ge=0, le=16_384)] = 32.0  # in each worker
    quantize: bool = True  # 8-bit convolutions, where the processor is faster with them
    overlap: Annotated[int, Meta(ge=0, le=8)] = 0  # iterations by which the weights may be old


class Ending(NamedTuple):
    game: int
    history: History
    length: int
    result: list[float]
    at_limit: bool
    plies: int  # the actions of its history that are not rolls of chance


@dataclass(frozen=True)
class SelfPlayResult:
    examples: Examples  # game by game, in order of play, and then the proofs likewise
    game_ids: Integers  # of each example
    simulations: int
    moves: int  # the examples that were played
    endings: list[Ending]
    starts: list[History]  # positions of these games, for later ones to start from
    rules_shares: dict[str, float]  # of the workers' time, by method of rules in Python
    started: float  # by `perf_counter`
    finished: float

    def sample(self) -> list[SampleGame]:
        """Return a few games that the rules have ended, by which a change of rules may show."""
        games, actions = list[SampleGame](), 0
        for ending in self.endings[:_SAMPLE_GAMES]:
            actions += len(ending.history)
            if actions <= _SAMPLE_ACTIONS and not ending.at_limit:
                games.append((ending.history, ending.result))
        return games


@dataclass(frozen=True)
class SelfPlay:
    """A game depends on the weights, the settings, the starts, the seed and its id alone."""

    game: Game
    predict: Predictor
    search: SearchSettings
    settings: SelfPlaySettings
    seed: int
    symmetries: bool = True  # whether symmetric positions share an entry of the cache
    starts: Sequence[History] = ()
    in_processes: bool = False  # whether local workers are processes even for compiled rules

    def play(
        self,
        ids: Integers,
        workers: Workers,
        should_stop: ShouldStop = lambda: False,
        on_finished: Callable[[int], object] = lambda count: None,
    ) -> SelfPlayResult:
        """Play the games of these ids. Workers share one queue, so a slow core holds nobody up."""
        started = time.perf_counter()
        job = partial(self._work, derive_all(self.seed, ids), self._in_flight(len(ids), workers))
        threads = self.suits_threads(workers)
        found = run_on_workers(job, len(ids), workers, threads, should_stop, on_finished)
        if not (shares := [share for share in found if share]):
            raise InputError("Chance ended every game before a move. Raise 'selfplay.games'.")
        # This order does not depend on which worker played what.
        games = np.concatenate([s.games for s in shares] + [s.proof_games for s in shares])
        moves = sum(len(share.games) for share in shares)
        by_game = np.argsort(games[:moves], kind="stable")
        order = np.concatenate([by_game, moves + np.argsort(games[moves:], kind="stable")])
        parts = [s.examples for s in shares] + [s.proofs for s in shares]
        endings = sorted(ending for share in shares for ending in share.endings)
        return SelfPlayResult(
            Examples.merge(parts, order),
            game_ids=ids[games[order]],
            simulations=sum(share.simulations for share in shares),
            moves=moves,
            endings=endings,
            starts=self._next_starts(shares, by_game, endings, ids),
            rules_shares=_rules_shares(shares),
            started=started,
            finished=time.perf_counter(),
        )

    def suits_threads(self, workers: Workers) -> bool:
        return not (
            self.game.execution.holds_gil or (self.in_processes and isinstance(workers, int))
        )

    def _in_flight(self, games: int, workers: Workers) -> int:
        """Among many cores some may be slow, so half of the games wait for whichever is free."""
        share = even_share(games, workers)
        if self.in_processes and isinstance(workers, int):
            share = min(share, max(_EFFICIENT_BATCH, share // 2))
        return min(self.settings.parallel, share)

    def _work(self, seeds: Seeds, in_flight: int, queue: WorkQueue) -> "_Share | None":
        """Every game is finished, or the examples would favour short ones."""
        evaluator = NetworkEvaluator(
            self.game, self.predict, self.settings.cache_mb, self.symmetries
        )
        started, before = time.perf_counter(), self.game.seconds.copy()
        proofs, stop = self.settings.proofs, queue.should_stop
        search = Search(
            self.game, evaluator, self._widened_search(), stop, explore=True, proofs=proofs
        )
        positions, games, steps = Positions.initial(self.game, 0), np.arange(0), list[_Step]()
        while True:
            while len(joining := queue.take(in_flight - len(games))):
                openings = self._openings(joining, seeds[joining])
                positions = Positions.join([positions, openings[openings.live]])
                games = np.concatenate([games, joining[openings.live]])
            if not len(games):
                break
            found = search(positions, derive_all(seeds[games], positions.plies))
            after = positions.after(found.actions).settled(derive_all(seeds[games], _LUCK))
            steps.append(_Step.of(games, positions, found, after))
            queue.report(int(np.sum(~after.live)))
            positions, games = after[after.live], games[after.live]
        if not steps:
            return None
        examples = self._with_targets(steps, len(seeds))
        return _Share.of(steps, examples, time.perf_counter() - started, self.game.seconds - before)

    def _widened_search(self) -> SearchSettings:
        """Among many moves, a policy sharpens slowly unless each search compares several."""
        fewest = min(self.settings.candidates, self.search.sims)
        count = self.search.candidates or max(self.search.candidates_for(self.search.sims), fewest)
        return msgspec.structs.replace(self.search, candidates=count)

    def _openings(self, games: Integers, seeds: Seeds) -> Positions:
        lengths = derive_all(seeds, _OPENING_LENGTH) % (self.settings.opening + 1)
        share = self.settings.restarts if self.starts else 0
        rows = np.flatnonzero(derive_all(seeds, _RESTART) % 2**32 < share * 2**32)
        lengths[rows] = 0
        openings = random_openings(self.game, lengths, derive_all(seeds, _OPENING_MOVES))
        if not len(rows):
            return openings
        histories = [self.starts[game % len(self.starts)] for game in games[rows].tolist()]
        return openings.replacing(rows, Positions.replay(self.game, histories))

    def _next_starts(
        self, shares: list["_Share"], order: Integers, endings: list[Ending], ids: Integers
    ) -> list[History]:
        if not self.settings.restarts:
            return []
        games = np.concatenate([share.games for share in shares])
        depths = np.concatenate([share.depths for share in shares])
        by_seat = np.concatenate([share.search_values for share in shares])
        movers = np.concatenate([share.examples.movers for share in shares])
        values = self.game.spec.from_mover(by_seat, movers)[:, 0]
        rng = np.random.default_rng([self.seed, ids[0]])
        rows = order[draw_undecided(values[order], len(ids), rng)]
        histories = {ending.game: ending.history for ending in endings}
        places = zip(games[rows].tolist(), depths[rows].tolist(), strict=True)
        return [histories[game][:depth] for game, depth in places]

    def _with_targets(self, steps: list["_Step"], games: int) -> list[Examples]:
        """Go back from the results, and give each position its value and auxiliary targets.

        The value target is a TD(lambda) return. What the game shows counts against what search
        expected of the move played, so an exploring move does not lower its position's value.
        """
        spec, weight, parts = self.game.spec, self.settings.result_weight, []
        targets = np.zeros((games, spec.players), np.float32)
        last_seen = np.zeros((games, spec.players, *spec.observation_shape), np.float32)
        for step in steps:
            last_seen[step.games, step.examples.movers] = step.examples.boards
        for step in reversed(steps):
            results = self.search.scale.to_values(step.returns)
            later = targets[step.games] + results * step.is_last[:, None]  # one of the two is zero
            blend = step.examples.values + weight * (later - step.played_values)
            targets[step.games] = blend.clip(-1, 1) if weight < 1 else later
            boards, movers = step.examples.boards, step.examples.movers
            changes = np.sign(last_seen[step.games, movers] - boards).astype(np.int8)
            values = spec.from_mover(targets[step.games], movers)
            parts.append(replace(step.examples, values=values, changes=changes))
        return parts[::-1]


@dataclass(frozen=True)
class _Share:
    """All the games of one worker, in the order of its steps."""

    games: Integers
    depths: Integers
    examples: Examples
    search_values: Floats  # for each seat
    proofs: Examples
    proof_games: Integers
    simulations: int
    endings: list[Ending]
    seconds: float
    rules_seconds: Counter[str]

    @classmethod
    def of(
        cls, steps: list["_Step"], examples: list[Examples], seconds: float, in_rules: Counter[str]
    ) -> "_Share":
        return cls(
            np.concatenate([step.games for step in steps]),
            np.concatenate([step.depths for step in steps]),
            Examples.join(examples),
            np.concatenate([step.examples.values for step in steps]),
            Examples.join([step.proofs for step in steps]),
            np.concatenate([step.proof_games for step in steps]),
            sum(step.simulations for step in steps),
            [ending for step in steps for ending in step.endings],
            seconds,
            in_rules,
        )


def _rules_shares(shares: list[_Share]) -> dict[str, float]:
    in_rules = sum((share.rules_seconds for share in shares), Counter[str]())
    total = sum(share.seconds for share in shares)
    return {method: seconds / total for method, seconds in in_rules.most_common()}


@dataclass(frozen=True)
class _Step:
    """One move in each game that was in flight."""

    games: Integers
    depths: Integers  # the lengths of their histories
    examples: Examples  # so far with search's value for each seat
    played_values: Floats
    returns: Floats  # after the move
    is_last: Mask
    proofs: Examples
    proof_games: Integers
    simulations: int
    endings: list[Ending]

    @classmethod
    def of(
        cls, games: Integers, before: Positions, found: SearchResult, after: Positions
    ) -> "_Step":
        game, proofs = before.game, found.proofs
        policies = found.move_counts, found.edges["action"], found.policy
        played = _examples(game, before.states, before.status.to_play, found.values, policies)
        values = game.spec.from_mover(proofs.values, proofs.to_play)
        policies = proofs.move_counts, proofs.moves, proofs.policy
        proven = _examples(game, proofs.states, proofs.to_play, values, policies)
        over = after[~after.live]
        returns, numbers = over.status.returns, games[~after.live].tolist()
        facts = over.histories, over.moves_made.tolist(), returns.tolist(), over.cut_off().tolist()
        counts = (
            int(found.simulations.sum()),
            list(map(Ending, numbers, *facts, over.plies.tolist())),
        )
        outcomes = found.played_values, after.status.returns, ~after.live
        depths = np.fromiter(map(len, before.histories), np.int64)
        return cls(games, depths, played, *outcomes, proven, games[proofs.roots], *counts)


def _examples(
    game: Game, states: States, movers: Integers, values: Floats, policies: SparsePolicies
) -> Examples:
    counts, moves, shares = policies
    seen = game.spec.viewed_moves(moves, movers.repeat(counts))
    return Examples.from_sparse(
        game.observe(states, movers), movers, values, (counts, seen, shares)
    )
