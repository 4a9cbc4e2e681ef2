"""Agreement and uncertainty across cases. Too few cases give None."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

LIMITS_OF_AGREEMENT_SD = 1.96


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    mean: float | None
    ci95: tuple[float, float] | None
    left_out: int  # cases for which the score is undefined


@dataclass(frozen=True, slots=True, kw_only=True)
class BlandAltman:
    bias: float
    limits: tuple[float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class PairedTest:
    t: float
    p: float


def estimate(values: Sequence[float]) -> Estimate:
    """The mean of the values that are not NaN, with its Student's t interval."""
    defined = [float(value) for value in values if not math.isnan(value)]
    mean = float(np.mean(defined)) if defined else None
    ci95 = None
    if mean is not None and len(defined) > 1:
        half = float(stats.t.ppf(0.975, len(defined) - 1) * stats.sem(defined))
        ci95 = (mean - half, mean + half)
    return Estimate(mean=mean, ci95=ci95, left_out=len(values) - len(defined))


def icc(ratings: ArrayLike) -> float | None:
    """ICC(A,1), absolute agreement of single measures, for a row per case and a column per rater."""
    table = np.asarray(ratings, dtype=float)
    if len(table) < 2:
        return None
    cases, raters = table.shape
    by_case, by_rater = table.mean(axis=1), table.mean(axis=0)
    between_cases, between_raters = raters * by_case.var(ddof=1), cases * by_rater.var(ddof=1)
    error = ((table - by_case[:, None] - by_rater + table.mean()) ** 2).sum() / ((cases - 1) * (raters - 1))
    total = between_cases + (raters - 1) * error + raters * (between_raters - error) / cases
    return float((between_cases - error) / total) if total else None


def bland_altman(predicted: ArrayLike, true: ArrayLike) -> BlandAltman | None:
    differences = np.asarray(predicted, dtype=float) - np.asarray(true, dtype=float)
    if len(differences) < 2:
        return None
    bias, spread = float(differences.mean()), LIMITS_OF_AGREEMENT_SD * float(differences.std(ddof=1))
    return BlandAltman(bias=bias, limits=(bias - spread, bias + spread))


def paired_test(first: ArrayLike, second: ArrayLike) -> PairedTest | None:
    """Two-sided. None also if every pair differs by the same amount, where t is undefined."""
    differences = np.asarray(first, dtype=float) - np.asarray(second, dtype=float)
    if len(differences) < 2 or not np.ptp(differences):
        return None
    test = stats.ttest_1samp(differences, 0)
    return PairedTest(t=float(test.statistic), p=float(test.pvalue))
