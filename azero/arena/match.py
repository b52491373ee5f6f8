"""Games between two players. Each opening is played from both seats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from azero.agent.players import Choose, Player, ShouldStop
from azero.errors import InputError
from azero.game.base import Game, Integers
from azero.game.positions import random_openings
from azero.seeds import derive_all
from azero.threads import share_out

_GAMES_AT_ONCE = 256  # in each thread


@dataclass(frozen=True)
class Match:
    names: list[str]
    outcomes: Integers  # [opening, seat of the first player]: 1, 0 or -1 for that player
    distinct_games: int

    def by_seat(self, player: int) -> list[list[int]]:
        """Wins, draws and losses in each seat."""
        outcomes = -self.outcomes[:, ::-1] if player else self.outcomes
        return [[int(np.sum(seat == outcome)) for outcome in (1, 0, -1)] for seat in outcomes.T]

    def pair_scores(self, player: int) -> NDArray[np.float64]:
        """From 0 to 1, for each opening."""
        return np.mean(1 + (-1) ** player * self.outcomes, axis=1) / 2  # type: ignore[no-any-return]

    def score(self, player: int) -> float:
        return float(self.pair_scores(player).mean())


def default_opening(game: Game) -> int:
    return min(4, game.spec.max_moves // 4)


def play_match(
    game: Game,
    players: Sequence[Player],
    games: int,
    *,
    opening: int | None = None,
    seed: int = 0,
    workers: int = 1,
    should_stop: ShouldStop = lambda: False,
    on_finished: Callable[[int], object] = lambda count: None,
) -> Match:
    """An odd number of games is rounded up. The games do not depend on `workers`."""
    if game.spec.players != 2:
        raise InputError(f"A match needs a game for two, and {game.spec.name} is not one.")
    plies = default_opening(game) if opening is None else opening

    def play(numbers: Integers, stop: ShouldStop) -> list[tuple[int, bytes]]:
        choosers = [player.start(stop) for player in players]
        batches = np.split(numbers, range(_GAMES_AT_ONCE, len(numbers), _GAMES_AT_ONCE))
        return [
            x for batch in batches for x in _play(game, choosers, batch, plies, seed, on_finished)
        ]

    shares = share_out(play, np.arange(games + games % 2), workers, should_stop)
    outcomes, records = zip(*(result for share in shares for result in share), strict=True)
    return Match(
        [player.name for player in players], np.reshape(outcomes, (-1, 2)), len(set(records))
    )


def _play(
    game: Game,
    choosers: list[Choose],
    numbers: Integers,
    plies: int,
    seed: int,
    on_finished: Callable[[int], object],
) -> list[tuple[int, bytes]]:
    """Each game's outcome and moves. In game `n`, the first player has seat `n % 2`."""
    opening_seed, move_seed = derive_all(seed, [0, 1])
    lengths, opening_seeds = np.full(len(numbers), plies), derive_all(opening_seed, numbers // 2)
    positions, openings = random_openings(game, lengths, opening_seeds)
    moves = np.full((len(numbers), game.spec.max_moves), -1, np.int32)
    moves[:, : openings.shape[1]] = openings
    seeds, leads = derive_all(move_seed, numbers), np.zeros(len(numbers))
    rows = np.arange(len(numbers))
    while len(rows):
        actions, movers = (
            np.empty(len(rows), np.int64),
            (positions.status.to_play + numbers[rows]) % 2,
        )
        for player, choose in enumerate(choosers):
            if (own := movers == player).any():
                actions[own] = choose(positions[own], derive_all(seeds[rows], positions.plies)[own])
        moves[rows, positions.plies] = actions
        positions = positions.after(actions)
        leads[rows] = positions.status.returns[:, 0] - positions.status.returns[:, 1]
        on_finished(int(np.sum(~positions.live)))
        rows, positions = rows[positions.live], positions[positions.live]
    outcomes = np.sign(leads) * (-1) ** (numbers % 2)
    return [(int(outcome), row.tobytes()) for outcome, row in zip(outcomes, moves, strict=True)]
