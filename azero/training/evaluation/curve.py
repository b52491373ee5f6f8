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


def comparable(rated: Sequence[Metrics], seatings: int, by_gradient: bool) -> list[Metrics]:
    """Leave out rounds that measured nothing: with partners as rivals, or with secrets seen."""
    return [
        line for line in rated if _seatings(line) == seatings and _by_gradient(line) == by_gradient
    ]


def _by_gradient(line: Metrics) -> bool:
    return bool(line.get("by_gradient"))


def _seatings(line: Metrics) -> int:
    return len(line["matches"][0]["scores"][0])


def fit_curve(metrics: Sequence[Metrics]) -> Curve | None:
    """All matches are fitted together, so later ones sharpen the earlier points."""
    points = [line for line in metrics if line.get("matches")]
    if not points:
        return None
    points = comparable(points, _seatings(points[-1]), _by_gradient(points[-1]))
    numbers = {line["iteration"]: number for number, line in enumerate(points)}
    pairings = list[Pairing]()
    for number, line in enumerate(points):
        for match in line["matches"]:  # the anchor's is the first
            opponent = numbers.setdefault(match["opponent"], len(numbers))
            pairings.append(Pairing(number, opponent, np.array(match["scores"]), len(pairings)))
    return Curve(points, points[0]["matches"][0]["opponent"], fit_ratings(len(numbers), pairings))
