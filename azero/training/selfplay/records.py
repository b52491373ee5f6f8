"""What a self-play worker notes down: each step of its games, and then all of them together."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.game.base import Game
from azero.game.batch import History, PositionBatch
from azero.game.spec import Floats, GameSpec, Integers, Mask
from azero.mcts.result import SearchResult
from azero.training.data.examples import Examples, compact


class Ending(NamedTuple):
    game: int
    history: History
    length: int  # in whole moves
    plies: int  # the actions of its history that are not rolls of chance
    result: list[float]
    at_limit: bool


class Searched(NamedTuple):
    """Positions, and what search has found in them. Moves are still those of the real board."""

    games: Integers
    boards: NDArray[Any]
    movers: Integers
    values: Floats  # for each seat
    move_counts: Integers
    moves: NDArray[Any]
    shares: Floats

    @classmethod
    def join(cls, parts: list["Searched"]) -> "Searched":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def examples(self, spec: GameSpec) -> Examples:
        as_seen = spec.viewed_moves(self.moves, self.movers.repeat(self.move_counts))
        values = spec.from_mover(self.values, self.movers)
        policies = self.move_counts, as_seen, self.shares
        return Examples.from_sparse(self.boards, self.movers, values, policies)


class Step(NamedTuple):
    """Some moves of the games that were in flight. Most work is left for later, to do in bulk."""

    played: Searched
    depths: Integers  # the lengths of their histories
    played_values: Floats
    is_skipped: Mask
    proofs: Searched | None
    simulations: int

    @classmethod
    def of(cls, games: Integers, before: PositionBatch, found: SearchResult) -> "Step":
        played = Searched(
            games=games,
            boards=compact(before.observe()),
            movers=before.status.to_play,
            values=found.values,
            move_counts=found.move_counts,
            moves=found.edges["action"].copy(),
            shares=found.policy,
        )
        proven = None
        if proofs := found.proofs:
            proven = Searched(
                games=games[proofs.roots],
                boards=compact(before.game.observe(proofs.states, proofs.to_play)),
                movers=proofs.to_play,
                values=proofs.values,
                move_counts=proofs.move_counts,
                moves=proofs.moves,
                shares=proofs.policy,
            )
        return cls(
            played=played,
            depths=np.fromiter(map(len, before.histories), np.int64),
            played_values=found.played_values,
            is_skipped=found.is_skipped,
            proofs=proven,
            simulations=int(found.simulations.sum()),
        )


@dataclass(frozen=True)
class Share:
    """All the games of one worker, in the order of its steps."""

    games: Integers
    depths: Integers
    examples: Examples  # so far with search's values
    search_values: Floats  # for each seat
    played_values: Floats
    is_skipped: Mask
    proofs: Examples
    proof_games: Integers
    simulations: int
    endings: list[Ending]
    seconds: float
    rules_seconds: Counter[str]

    @classmethod
    def of(
        cls,
        game: Game,
        steps: list[Step],
        endings: list[Ending],
        seconds: float,
        rules_seconds: Counter[str],
    ) -> "Share":
        played = Searched.join([step.played for step in steps])
        nothing = Searched._make(column[:0] for column in played)
        proofs = Searched.join([step.proofs for step in steps if step.proofs] or [nothing])
        return cls(
            games=played.games,
            depths=np.concatenate([step.depths for step in steps]),
            examples=played.examples(game.spec),
            search_values=played.values,
            played_values=np.concatenate([step.played_values for step in steps]),
            is_skipped=np.concatenate([step.is_skipped for step in steps]),
            proofs=proofs.examples(game.spec),
            proof_games=proofs.games,
            simulations=sum(step.simulations for step in steps),
            endings=endings,
            seconds=seconds,
            rules_seconds=rules_seconds,
        )


def results_by_game(endings: list[Ending], games: int, players: int) -> Floats:
    """Return [game, seat], with zeros for a game that chance ended before any move."""
    results = np.zeros((games, players), np.float32)
    results[[ending.game for ending in endings]] = [ending.result for ending in endings]
    return results


def endings_of(games: Integers, final: PositionBatch) -> list[Ending]:
    lengths = final.moves_made.tolist()
    plies = final.plies.tolist()
    results = final.status.returns.tolist()
    at_limit = final.cut_off().tolist()
    return [
        Ending(
            game=game,
            history=final.histories[row],
            length=lengths[row],
            plies=plies[row],
            result=results[row],
            at_limit=at_limit[row],
        )
        for row, game in enumerate(games.tolist())
    ]
