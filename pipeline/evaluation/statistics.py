"""Statistics that the papers report, from scipy and statsmodels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

SEED = 42


def bootstrap_interval(
    statistic: Callable[[NDArray[np.intp]], float], cases: int, resamples: int
) -> tuple[float, float]:
    """The 95% percentile interval. `statistic` gets the indices of the resampled cases."""
    found = stats.bootstrap(
        (np.arange(cases),), statistic, n_resamples=resamples, method="percentile", vectorized=False, rng=SEED
    )
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def mean_with_interval(values: ArrayLike, digits: int, resamples: int = 10_000) -> str:
    array = np.asarray(values, float)
    low, high = (
        bootstrap_interval(lambda cases: array[cases].mean(), len(array), resamples)
        if len(array) > 1
        else (np.nan,) * 2
    )
    return f"{array.mean():.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"


def holm(p_values: Sequence[float]) -> list[float]:
    return [float(p) for p in multipletests(np.nan_to_num(p_values, nan=1.0), method="holm")[1]]


def wilcoxon_p(first: ArrayLike, second: ArrayLike) -> float:
    return 1.0 if np.allclose(first, second) else float(stats.wilcoxon(first, second).pvalue)


def corrected_t_test_p(differences: ArrayLike, folds: int) -> float:
    """Nadeau and Bengio's correction, since the training sets of repeated k-fold cross-validation overlap."""
    values = np.asarray(differences, float)
    if (variance := values.var(ddof=1)) == 0:
        return float(values.mean() == 0)
    t = values.mean() / np.sqrt((1 / len(values) + 1 / (folds - 1)) * variance)
    return float(2 * stats.t.sf(abs(t), len(values) - 1))


def icc(ratings: ArrayLike) -> float:
    """ICC(2,1): two-way random effects, absolute agreement, one measurement. Rows are subjects and columns raters."""
    table = np.asarray(ratings, float)
    subjects, raters = table.shape
    subject, rater = np.indices(table.shape).reshape(2, -1)
    frame = pd.DataFrame({"value": table.ravel(), "subject": subject, "rater": rater})
    between, by_rater, error = anova_lm(ols("value ~ C(subject) + C(rater)", frame).fit())["mean_sq"]
    return float((between - error) / (between + (raters - 1) * error + raters * (by_rater - error) / subjects))


@dataclass(frozen=True)
class Agreement:
    bias: float
    lower_limit: float
    upper_limit: float
    mean_absolute_error: float
    pearson: float
    icc: float


def agreement(reference: ArrayLike, measured: ArrayLike) -> Agreement:
    difference = np.subtract(measured, reference)
    bias, reach = float(difference.mean()), 1.96 * float(difference.std(ddof=1))
    correlation = float(stats.pearsonr(reference, measured).statistic)
    return Agreement(
        bias,
        bias - reach,
        bias + reach,
        float(np.abs(difference).mean()),
        correlation,
        icc(np.column_stack([reference, measured])),
    )


def kruskal_wallis(groups: Sequence[ArrayLike]) -> tuple[float, float, float]:
    """H, its p value, and the effect size epsilon squared."""
    h, p = stats.kruskal(*groups)
    return float(h), float(p), float(h / (sum(np.size(group) for group in groups) - 1))


def dunn(groups: Sequence[ArrayLike]) -> dict[tuple[int, int], float]:
    """Dunn's post hoc test for each pair of groups, with the correction for ties and then Holm's."""
    sizes = [int(np.size(group)) for group in groups]
    ranks = stats.rankdata(np.concatenate(groups))
    means = [part.mean() for part in np.split(ranks, np.cumsum(sizes)[:-1])]
    variance = len(ranks) * (len(ranks) + 1) / 12 * stats.tiecorrect(ranks)
    pairs = [(a, b) for a in range(len(groups)) for b in range(a + 1, len(groups))]
    z = [abs(means[a] - means[b]) / np.sqrt(variance * (1 / sizes[a] + 1 / sizes[b])) for a, b in pairs]
    return dict(zip(pairs, holm(2 * stats.norm.sf(z)), strict=True))
