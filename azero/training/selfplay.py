"""Self-play: from a network to examples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from azero.agent.agent import network_evaluator
from azero.errors import InputError
from azero.game.base import Floats, Game, Integers, States
from azero.game.positions import History, Positions, random_openings
from azero.limits import MAX_GAMES, MAX_OPENING
from azero.search.evaluators import Predictor
from azero.search.findings import Findings
from azero.search.search import Search
from azero.search.settings import SearchSettings
from azero.seeds import Seeds, derive_all
from azero.settings import Settings
from azero.training.examples import Examples
from azero.workers import Desk, ShouldStop, Workers, even_share, share_out

_OPENING_LENGTH, _OPENING_MOVES, _LUCK = -1, -2, -3  # children of a game's seed; a ply is its own


class SelfPlaySettings(Settings, frozen=True):
    games: Annotated[int, Meta(ge=0, le=MAX_GAMES)] = 256  # an iteration
    parallel: Annotated[int, Meta(ge=1, le=4096)] = 256  # games in flight in each worker
    opening: Annotated[int, Meta(ge=0, le=MAX_OPENING)] = 6  # random moves, at most
    result_weight: Annotated[float, Meta(ge=0, le=1)] = 0.9  # lambda of the value target
    proofs: Annotated[int, Meta(ge=0, le=1000)] = 0  # further examples from each search, at most
    cache_mb: Annotated[float, Meta(ge=0, le=16_384)] = 32.0  # in each worker
    overlap: Annotated[int, Meta(ge=0, le=8)] = 0  # iterations by which the weights may be old


class Ending(NamedTuple):
    game: int
    history: History
    length: int
    result: list[float]
    at_limit: bool


@dataclass(frozen=True)
class Played:
    examples: Examples  # game by game, in order of play, and then the proofs likewise
    simulations: int
    moves: int  # the examples that were played
    endings: list[Ending]


@dataclass(frozen=True)
class SelfPlay:
    """A game depends on the weights, the settings, the seed and its id, and on nothing else."""

    game: Game
    predict: Predictor
    search: SearchSettings
    settings: SelfPlaySettings
    seed: int

    def play(
        self,
        ids: Integers,
        workers: Workers,
        should_stop: ShouldStop = lambda: False,
        on_finished: Callable[[int], object] = lambda count: None,
    ) -> Played:
        """Workers take games from one queue, so a slow core holds nobody up."""
        in_flight = min(self.settings.parallel, even_share(len(ids), workers))
        shares = share_out(
            partial(self._work, derive_all(self.seed, ids), in_flight),
            len(ids),
            workers,
            threads=self.game.is_compiled,
            should_stop=should_stop,
            on_finished=on_finished,
        )
        if not (turns := list(chain(*shares))):
            raise InputError("Chance ended every game before a move. Raise 'selfplay.games'.")
        played = _by_game(self._label(turns, len(ids)), [turn.games for turn in turns])
        proven = _by_game([turn.proofs for turn in turns], [turn.proof_games for turn in turns])
        return Played(
            Examples.join([played, proven]),
            simulations=sum(turn.simulations for turn in turns),
            moves=len(played),
            endings=sorted(ending for turn in turns for ending in turn.endings),
        )

    def _work(self, seeds: Seeds, in_flight: int, desk: Desk) -> list["_Turn"]:
        """Every game is finished, or the examples would favour short ones."""
        evaluator = network_evaluator(self.game, self.predict, self.settings.cache_mb)
        search = Search(
            self.game,
            evaluator,
            self.search,
            explore=True,
            proofs=self.settings.proofs,
            should_stop=desk.should_stop,
        )
        positions, games, turns = Positions.initial(self.game, 0), np.arange(0), list[_Turn]()
        while True:
            while len(joining := desk.take(in_flight - len(games))):
                openings = self._openings(seeds[joining])
                positions = Positions.join([positions, openings[openings.live]])
                games = np.concatenate([games, joining[openings.live]])
            if not len(games):
                return turns
            found = search(positions, derive_all(seeds[games], positions.plies))
            after = positions.after(found.actions).settled(derive_all(seeds[games], _LUCK))
            turns.append(_Turn.of(games, positions, found, after))
            desk.report(int(np.sum(~after.live)))
            positions, games = after[after.live], games[after.live]

    def _openings(self, seeds: Seeds) -> Positions:
        lengths = derive_all(seeds, _OPENING_LENGTH) % (self.settings.opening + 1)
        return random_openings(self.game, lengths, derive_all(seeds, _OPENING_MOVES))

    def _label(self, turns: list["_Turn"], games: int) -> list[Examples]:
        """Going back from the result, each position blends in the value that search gave it.

        What the game shows counts against what search expected of the move that was played. So an
        exploring move does not lower the value of the position in which it was tried.
        """
        spec, weight, parts = self.game.spec, self.settings.result_weight, []
        targets = np.zeros((games, spec.players), np.float32)
        last_seen = np.zeros((games, spec.players, *spec.observation_shape), np.float32)
        for turn in turns:
            last_seen[turn.games, turn.examples.movers] = turn.examples.boards
        for turn in reversed(turns):
            later = targets[turn.games] + turn.returns  # one of the two is zero
            blend = turn.examples.values + weight * (later - turn.played_values)
            targets[turn.games] = blend.clip(-1, 1) if weight < 1 else later
            boards, movers = turn.examples.boards, turn.examples.movers
            changes = np.sign(last_seen[turn.games, movers] - boards).astype(np.int8)
            values = spec.from_mover(targets[turn.games], movers)
            parts.append(replace(turn.examples, values=values, changes=changes))
        return parts[::-1]


def _by_game(parts: list[Examples], games: list[Integers]) -> Examples:
    """In an order that does not depend on which worker played what."""
    return Examples.join(parts).take(np.argsort(np.concatenate(games), kind="stable"))


@dataclass(frozen=True)
class _Turn:
    """One move in each game that was in flight."""

    games: Integers
    examples: Examples  # so far with search's value for each seat
    played_values: Floats
    returns: Floats  # after the move
    simulations: int
    proofs: Examples
    proof_games: Integers
    endings: list[Ending]

    @classmethod
    def of(cls, games: Integers, before: Positions, found: Findings, after: Positions) -> "_Turn":
        game, proofs = before.game, found.proofs
        policies = found.move_counts, found.edges["action"], found.policy
        played = _examples(game, before.states, before.status.to_play, found.values, *policies)
        values = game.spec.from_mover(proofs.values, proofs.to_play)
        policies = proofs.move_counts, proofs.moves, proofs.policy
        proven = _examples(game, proofs.states, proofs.to_play, values, *policies)
        over = after[~after.live]
        (to_play, _, returns), numbers = game.status(over.states), games[~after.live].tolist()
        facts = over.histories, over.plies.tolist(), returns.tolist(), (to_play >= 0).tolist()
        return cls(
            games,
            played,
            found.played_values,
            after.status.returns,
            simulations=int(found.simulations.sum()),
            proofs=proven,
            proof_games=games[proofs.roots],
            endings=list(map(Ending, numbers, *facts)),
        )


def _examples(
    game: Game,
    states: States,
    movers: Integers,
    values: Floats,
    counts: Integers,
    moves: Integers,
    policy: Floats,
) -> Examples:
    seen = game.spec.viewed_moves(moves, movers.repeat(counts))
    return Examples.from_sparse(game.observe(states, movers), movers, values, counts, seen, policy)
