"""What a self-play worker notes down: each step of its games, and then all of them together."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from azero.game.base import Game
from azero.game.batch import History, PositionBatch
from azero.game.spec import Floats, Integers, Mask, States
from azero.search.result import SearchResult
from azero.training.data.examples import Examples, SparsePolicies


class Ending(NamedTuple):
    game: int
    history: History
    length: int  # in whole moves
    plies: int  # the actions of its history that are not rolls of chance
    result: list[float]
    at_limit: bool


@dataclass(frozen=True)
class Step:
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
        cls, games: Integers, before: PositionBatch, found: SearchResult, after: PositionBatch
    ) -> "Step":
        game = before.game
        proofs = found.proofs
        played = _examples(
            game,
            states=before.states,
            movers=before.status.to_play,
            values=found.values,
            policies=(found.move_counts, found.edges["action"], found.policy),
        )
        proven = _examples(
            game,
            states=proofs.states,
            movers=proofs.to_play,
            values=game.spec.from_mover(proofs.values, proofs.to_play),
            policies=(proofs.move_counts, proofs.moves, proofs.policy),
        )
        is_last = ~after.live
        return cls(
            games=games,
            depths=np.fromiter(map(len, before.histories), np.int64),
            examples=played,
            played_values=found.played_values,
            returns=after.status.returns,
            is_last=is_last,
            proofs=proven,
            proof_games=games[proofs.roots],
            simulations=int(found.simulations.sum()),
            endings=endings_of(games[is_last], after[is_last]),
        )


@dataclass(frozen=True)
class Share:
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
        cls, steps: list[Step], examples: Examples, seconds: float, rules_seconds: Counter[str]
    ) -> "Share":
        return cls(
            games=np.concatenate([step.games for step in steps]),
            depths=np.concatenate([step.depths for step in steps]),
            examples=examples,
            search_values=np.concatenate([step.examples.values for step in steps]),
            proofs=Examples.join([step.proofs for step in steps]),
            proof_games=np.concatenate([step.proof_games for step in steps]),
            simulations=sum(step.simulations for step in steps),
            endings=[ending for step in steps for ending in step.endings],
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


def _examples(
    game: Game, states: States, movers: Integers, values: Floats, policies: SparsePolicies
) -> Examples:
    counts, moves, shares = policies
    as_seen = game.spec.viewed_moves(moves, movers.repeat(counts))
    boards = game.observe(states, movers)
    return Examples.from_sparse(boards, movers, values, (counts, as_seen, shares))
