"""Elo ratings by maximum likelihood, and a sequential test.

A game's expected score is the logistic of the two players' difference plus the worth of the seat.
A draw is half a win and half a loss. The errors are sandwich estimates, in which all games of one
opening are one sample, so they assume nothing about draws or about how those games are related.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]

_ELO_A_LOGIT = 400 / math.log(10)
_SMALL_T = {1: 12.71, 2: 4.30, 3: 3.18}
_ERROR_RATE = 0.05  # of the sequential test, either way


class Pairing(NamedTuple):
    first: int
    second: int
    scores: Reals  # [opening, seating], for the first, from 0 to 1
    group: int = 0  # pairings of one group have the same openings


class Rating(NamedTuple):
    elo: float
    low: float  # the ends of a 95% interval
    high: float

    def __str__(self) -> str:
        return f"{self.elo:+z.0f} ({self.low:+z.0f} to {self.high:+z.0f})"


@dataclass(frozen=True)
class Ratings:
    elos: Reals  # [player]; only their differences mean anything
    covariance: Reals
    advantages: Reals  # of each seat; of the first alone, in a game for two
    samples: int

    def contrast(self, weights: Reals) -> Rating:
        """Return a weighted sum of the ratings. The weights must sum to 0."""
        elo = float(weights @ self.elos)
        variance = float(weights @ self.covariance @ weights)
        margin = student_t(self.samples) * math.sqrt(max(0, variance))
        return Rating(elo, elo - margin, elo + margin)

    def lead(self, players: Sequence[int], others: Sequence[int]) -> Rating:
        """Return the mean rating of some players less that of others."""
        weights = np.zeros(len(self.elos))
        weights[list(players)] += 1 / len(players)
        weights[list(others)] -= 1 / len(others)
        return self.contrast(weights)


def student_t(freedom: int) -> float:
    """Return the two-sided 95% point of Student's t distribution, within 0.03."""
    return _SMALL_T.get(freedom, 1.96 + 2.4 / freedom + 3 / freedom**2)


def fit_ratings(players: int, pairings: Sequence[Pairing]) -> Ratings:
    """Each player also gets half an opening won and half one lost, so that a sweep stays finite."""
    seatings = pairings[0].scores.shape[1]
    alone = np.eye(seatings // 2)  # the first player has that seat, and then the second
    seats = np.vstack([alone, -alone]) if seatings > 1 else np.zeros((1, 0))
    met = np.bincount([p for pairing in pairings for p in pairing[:2]], minlength=players)
    # Each of these has a row for each opening.
    terms = []
    scores = []
    weights = []
    samples = list[tuple[int, ...]]()
    for index, (first, second, played, group) in enumerate(pairings):
        sides = np.eye(players)[first] - np.eye(players)[second]
        terms += [np.c_[np.tile(sides, (seatings, 1)), seats]] * (len(played) + 2)
        scores += [*played, np.zeros(seatings), np.ones(seatings)]
        weights += [1] * len(played) + [0.5 / max(met[first], met[second])] * 2
        samples += [*((group, opening) for opening in range(len(played))), (index,), (-1 - index,)]
    x = np.array(terms)
    y = np.array(scores)
    w = np.array(weights)[:, None]
    solution, inverse = _maximize(x.reshape(y.size, -1), y.ravel(), w.repeat(seatings))
    numbers = {sample: number for number, sample in enumerate(dict.fromkeys(samples))}
    pulls = np.zeros((len(numbers), x.shape[2]))
    residuals = np.sqrt(w) * (y - _logistic(x @ solution))
    np.add.at(pulls, [numbers[s] for s in samples], np.einsum("os,osk->ok", residuals, x))
    covariance = (inverse @ pulls.T @ pulls @ inverse)[:players, :players] * _ELO_A_LOGIT**2
    elos = solution * _ELO_A_LOGIT
    return Ratings(elos[:players], covariance, elos[players:], len(numbers) - 2 * len(pairings))


def _maximize(x: Reals, y: Reals, weights: Reals) -> tuple[Reals, Reals]:
    """Return the most likely logits by Newton's method, and the inverse of the curvature."""
    solution = np.zeros(x.shape[1])
    for _ in range(200):
        expected = _logistic(x @ solution)
        inverse = np.linalg.pinv((x.T * weights * expected * (1 - expected)) @ x, rtol=1e-10)
        step = inverse @ x.T @ (weights * (y - expected))
        solution += step / max(1, np.abs(step).max())  # a long step could overshoot
        if np.abs(step).max() < 1e-9:
            break
    return solution, inverse.astype(np.float64)


def _logistic(logits: Reals) -> Reals:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def sequential_verdict(opening_scores: Reals, margin: float) -> int:
    """Return 1 once the first player is shown stronger, -1 for the second, and else 0.

    This is Wald's test of a lead of `margin` Elo against a lag of as much, on a normal model.
    """
    gap = float(_logistic(np.array(margin / _ELO_A_LOGIT))) - 0.5
    spread = np.sum((opening_scores - opening_scores.mean()) ** 2) + 0.25  # as in `fit_ratings`
    evidence = 2 * gap * np.sum(opening_scores - 0.5) / (spread / (len(opening_scores) + 1))
    return int(np.sign(evidence)) if abs(evidence) > math.log(1 / _ERROR_RATE - 1) else 0
