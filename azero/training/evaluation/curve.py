"""A run's rating curve, from the matches that its metrics record."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from azero.arena.rating import Pairing, Rating, Ratings, fit_ratings
from azero.training.evaluation.metrics import Metrics


@dataclass(frozen=True)
class Curve:
    """Player `p` of the ratings is the model of `points[p]`. The baselines come after those."""

    points: list[Metrics]
    anchor: str  # the baseline whose rating is 0
    ratings: Ratings

    def rating(self, point: int) -> Rating:
        return self.ratings.lead([point % len(self.points)], [len(self.points)])


def comparable(rated: Sequence[Metrics], seatings: int) -> list[Metrics]:
    """Leave out rounds in which partners were seated as rivals, since those measured nothing."""
    return [line for line in rated if _seatings(line) == seatings]


def _seatings(line: Metrics) -> int:
    return len(line["matches"][0]["scores"][0])


def fit_curve(metrics: Sequence[Metrics]) -> Curve | None:
    """All matches are fitted together, so later ones sharpen the earlier points."""
    points = [line for line in metrics if line.get("matches")]
    if not points:
        return None
    points = comparable(points, _seatings(points[-1]))
    numbers = {line["iteration"]: number for number, line in enumerate(points)}
    pairings = list[Pairing]()
    for number, line in enumerate(points):
        for match in line["matches"]:  # the anchor's is the first
            opponent = numbers.setdefault(match["opponent"], len(numbers))
            pairings.append(Pairing(number, opponent, np.array(match["scores"]), len(pairings)))
    return Curve(points, points[0]["matches"][0]["opponent"], fit_ratings(len(numbers), pairings))
