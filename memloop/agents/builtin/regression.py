"""Logistic regression on a few features, drawn toward prior weights where the examples are few."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import mul
from statistics import fmean

Row = Sequence[float]
# As much as about a hundred files say.
_PULL = 10.0


def standardized(rows: Sequence[Row]) -> list[list[float]]:
    """Each feature as its distance from the mean in standard deviations, after a 1 for the intercept."""
    columns = [[1.0] * len(rows)]
    for column in zip(*rows, strict=True):
        mean = fmean(column)
        spread = math.sqrt(fmean((value - mean) ** 2 for value in column))
        columns.append([(value - mean) / spread if spread > 1e-9 else 0.0 for value in column])
    return list(map(list, zip(*columns, strict=True)))


def probability(weights: Row, row: Row) -> float:
    return 1 / (1 + math.exp(-max(-30.0, min(30.0, sum(map(mul, weights, row))))))


def fit(rows: Sequence[Row], outcomes: Sequence[bool], prior: Row) -> list[float]:
    """Weights for standardized rows, by coordinate descent. The intercept, which comes first, is free."""
    weights, columns = list(prior), list(zip(*rows, strict=True))
    for _ in range(25):
        for at, column in enumerate(columns):
            pull = _PULL if at else 0.0
            errors = (probability(weights, row) - outcome for row, outcome in zip(rows, outcomes, strict=True))
            slope = sum(map(mul, errors, column)) + pull * (weights[at] - prior[at])
            # The loss never curves more than this, so that no step overshoots.
            weights[at] -= slope / (len(rows) / 4 + pull)
    return weights
