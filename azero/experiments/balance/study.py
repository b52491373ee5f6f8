"""All that `azero balance` measures of one model."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from azero.agent.agent import Agent
from azero.arena.match import play_match
from azero.authoring.check.checker import require_known_teams
from azero.core.seeds import derive_all
from azero.experiments.balance.estimates import Estimate, mean, mean_result, share
from azero.experiments.balance.first_moves import FirstMoves, seat_scores, study_first_moves
from azero.experiments.balance.games import Played, Schedule, play_games
from azero.experiments.balance.strong_play import varied_player
from azero.game.base import Game
from azero.game.batch import PositionBatch, move_names
from azero.players.base import Player
from azero.players.handicap import level_player
from azero.players.levels import LEVELS
from azero.players.random import RandomPlayer

WEAK_LEVEL = "beginner"

_RIVALS = ("strong", "weak"), ("strong", "random"), ("weak", "random")
_FEWEST_GAMES = 4  # of a match, or after a first move
_EXPECTED_CHOICES = 5  # with fewer, luck may be why a move was never chosen


class Tally(NamedTuple):
    """Games in which every seat plays equally well."""

    games: int
    distinct_games: int
    by_seat: list[list[int]]  # wins, draws and losses
    wins: list[Estimate]  # by seat
    draws: Estimate
    results: list[Estimate]  # by seat, in the game's units
    length: Estimate  # in moves
    lengths: dict[int, int]  # the number of games of each
    cut_off: int


class Rivalry(NamedTuple):
    stronger: str
    weaker: str
    games: int
    score: Estimate  # of the stronger
    sweeps: Estimate  # how often it won from every seat, with the same rolls of chance


class Unused(NamedTuple):
    move: str
    games: int  # in which it was legal
    expected: float  # the number of times that random choices would have taken it


class Balance(NamedTuple):
    model: str
    game: str
    warnings: list[str]  # the model's
    sims: int  # 0 with hidden information
    has_rivals: bool  # not in a solitaire, nor where all seats always share their result
    by_strength: dict[str, Tally]
    scores: list[Estimate]  # by seat in strong play; these intervals hold all together
    skill: list[Rivalry]
    decided_after: Estimate | None  # moves, in strong games with a winner
    decided_share: Estimate | None  # of such a game's length
    first_moves: FirstMoves
    shared_line: list[str]  # the moves with which every strong game began, if any was a choice
    never_chosen: list[Unused]

    @property
    def strong(self) -> Tally:
        return self.by_strength["strong"]


def study(name: str, agent: Agent, games: int, sims: int, schedule: Schedule) -> Balance:
    game = agent.game
    require_known_teams(game)
    strong = varied_player(agent, sims)
    players: dict[str, Player] = {
        "random": RandomPlayer(game),
        "weak": level_player(agent, LEVELS[WEAK_LEVEL]),
        "strong": strong,
    }
    own, matches, openings = (
        schedule._replace(seed=seed) for seed in derive_all(schedule.seed, range(3)).tolist()
    )
    played = {kind: play_games(player, [()] * games, own) for kind, player in players.items()}
    has_rivals = game.results.has_rivals
    teams = max(game.results.teams) + 1
    won = [each for each in played["strong"] if each.decided is not None and each.length]
    decided = np.array([[each.decided, each.length] for each in won])
    match_games = max(_FEWEST_GAMES, games // 2)
    comparisons = teams if teams > 2 else 1
    return Balance(
        model=name,
        game=game.spec.name,
        warnings=agent.warnings,
        sims=strong.sims,
        has_rivals=has_rivals,
        by_strength={kind: _tally(game, each, has_rivals) for kind, each in played.items()},
        scores=[share(seat, comparisons) for seat in seat_scores(game, played["strong"]).T],
        skill=[_rivalry(players, pair, match_games, matches) for pair in _RIVALS if has_rivals],
        decided_after=mean(decided[:, 0]) if len(won) > 1 else None,
        decided_share=mean(decided[:, 0] / decided[:, 1], 0, 1) if len(won) > 1 else None,
        first_moves=study_first_moves(strong, max(_FEWEST_GAMES, games // 5), openings),
        shared_line=_shared_line(game, played["strong"]),
        never_chosen=_never_chosen(played["strong"]),
    )


def _tally(game: Game, games: list[Played], has_rivals: bool) -> Tally:
    returns = np.array([played.returns for played in games])
    scores = seat_scores(game, games)
    wins, losses = (scores == 1, scores == 0) if has_rivals else (returns > 0, returns < 0)
    counts = np.stack([wins, ~(wins | losses), losses], axis=-1).sum(axis=0)
    lengths = [played.length for played in games]
    return Tally(
        games=len(games),
        distinct_games=len({played.history for played in games}),
        by_seat=counts.tolist(),
        wins=list(map(share, wins.T)),
        draws=share((~(wins | losses)).any(axis=1)),
        results=[
            mean_result(own, *game.spec.result_range) for own in game.spec.in_units(returns).T
        ],
        length=mean(lengths),
        lengths=dict(sorted(Counter(lengths).items())),
        cut_off=sum(played.cut_off for played in games),
    )


def _rivalry(
    players: dict[str, Player], pair: tuple[str, str], games: int, schedule: Schedule
) -> Rivalry:
    rivals = [players[kind] for kind in pair]
    match = play_match(rivals[0].game, rivals, games, opening=0, **schedule._asdict())
    score = share(match.opening_scores(0))  # the games of one opening share their rolls
    return Rivalry(*pair, match.games, score, share((match.scores(0) == 1).all(axis=1)))


def _shared_line(game: Game, games: list[Played]) -> list[str]:
    position = PositionBatch.initial(game, 1)
    has_choice = False
    for actions in zip(*(played.history for played in games), strict=False):
        if len(set(actions)) > 1:
            break
        has_choice |= bool(position.status.legal.sum() > 1)
        position = position.play(actions[0])
    return move_names(game, position.histories[0]) if has_choice else []


def _never_chosen(games: list[Played]) -> list[Unused]:
    """Return the moves that were legal in half of the games or more, and were never taken."""
    chosen = set[str]().union(*(played.chosen for played in games))
    legal = Counter(move for played in games for move in played.expected if move not in chosen)
    unused = [
        Unused(move, count, math.fsum(played.expected.get(move, 0) for played in games))
        for move, count in legal.most_common()
        if 2 * count >= len(games)
    ]
    return [each for each in unused if each.expected >= _EXPECTED_CHOICES]
