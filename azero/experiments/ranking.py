"""Which setting of a sweep is better, and whether that is more than noise."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from azero.agent.agent import load_agent
from azero.arena.rating import Ratings, student_t
from azero.arena.tournament import play_tournament
from azero.authoring.loading.registry import load_game
from azero.authoring.starts import with_starts
from azero.core.files import without_folders
from azero.experiments.plan import SweepSettings, Trial
from azero.players.search import model_player

RANKING_NAME = "ranking.csv"
COLUMNS = "rank", "setting", "verdict", "elo", "margin", "seeds", "lowest seed", "highest seed"

_MOST_OPPONENTS = 12


class Standing(NamedTuple):
    """A setting whose runs have all failed has no rank, and no figures."""

    rank: int | None
    setting: str
    elo: float | None  # the mean over its seeds, against the best setting's
    margin: float | None  # of that difference, at 95%
    seed_elos: list[float]
    verdict: str

    def row(self) -> tuple[object, ...]:
        """Return its cells under `COLUMNS`."""
        if self.elo is None or self.margin is None:
            return "", self.setting, self.verdict, "", "", 0, "", ""
        spread = len(self.seed_elos), round(min(self.seed_elos)), round(max(self.seed_elos))
        return self.rank, self.setting, self.verdict, round(self.elo), round(self.margin), *spread


def with_failures(ranking: Sequence[Standing], failed: Mapping[Trial, str]) -> list[Standing]:
    """A setting that fails is a finding too, and its other seeds are only the lucky ones."""
    rows = {row.setting: row for row in ranking}
    for setting in dict.fromkeys(trial.setting for trial in failed):
        own = [trial for trial in failed if trial.setting == setting]
        seeds = ", ".join(str(trial.config.seed) for trial in own)
        cause = without_folders(failed[own[0]]).splitlines()[0]
        failure = f"seed{'s' * (len(own) > 1)} {seeds} {cause}"
        if row := rows.get(setting):
            rows[setting] = row._replace(verdict=f"{row.verdict}, but {failure}")
        else:
            rows[setting] = Standing(None, setting, None, None, [], failure)
    return list(rows.values())


def pairs_among(count: int) -> list[tuple[int, int]]:
    """Return all pairs of players, or in a large field a seeded sample that connects them."""
    if count - 1 <= _MOST_OPPONENTS:
        return list(combinations(range(count), 2))
    steps = [1, *np.random.default_rng(0).permutation(np.arange(2, (count + 1) // 2)).tolist()]
    return [(i, (i + step) % count) for step in steps[: _MOST_OPPONENTS // 2] for i in range(count)]


def rank_trials(
    trials: Sequence[Trial], sweep: SweepSettings, **match_options: Any
) -> list[Standing]:
    """Rank the settings of finished runs of one game by a tournament."""
    if len(trials) == 1:
        return [Standing(1, trials[0].setting, 0.0, 0.0, [0.0], "had no opponent")]
    game = with_starts(load_game(trials[0].config.game), trials[0].config.starts)
    agents = (
        load_agent(trial.folder, game, trial.config.resources.device, strict=True)
        for trial in trials
    )
    players = [model_player(agent, sweep.sims) for agent in agents]
    pairs = pairs_among(len(trials))
    games = sweep.games
    tournament = play_tournament(game, players, games, pairs=pairs, **match_options)
    return standings([trial.setting for trial in trials], tournament.ratings)


def standings(settings: Sequence[str], ratings: Ratings) -> list[Standing]:
    """The spread over seeds is pooled across settings. It holds the noise of the games too."""
    groups = {name: [i for i, own in enumerate(settings) if own == name] for name in settings}
    order = sorted(groups, key=lambda name: -ratings.elos[groups[name]].mean())
    freedom = len(settings) - len(groups)
    best = groups[order[0]]
    squares = sum(len(runs) * ratings.elos[runs].var() for runs in groups.values())
    rows = []
    for rank, name in enumerate(order, 1):
        runs = groups[name]
        lag = ratings.lead(groups[name], best)
        margin = lag.high - lag.elo
        if freedom and rank > 1:
            error = math.sqrt(squares / freedom * (1 / len(runs) + 1 / len(best)))
            margin = max(margin, student_t(freedom) * error)
        weaker = "weaker than the best" if freedom else "weaker, but one seed cannot show why"
        verdict = (
            "best" if rank == 1 else weaker if -lag.elo > margin else "within noise of the best"
        )
        seed_elos = (ratings.elos[runs] - ratings.elos[best].mean()).tolist()
        rows.append(Standing(rank, name, lag.elo, margin, seed_elos, verdict))
    return rows
