"""The ROC and the figures read from it, with bootstrap confidence intervals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

FOM_RATES = np.arange(1, 11)
RESAMPLES = 1000
Z_95 = 1.96


@dataclass(frozen=True)
class Scores:
    """What a search at a loose threshold found, for one keyword or for several under one threshold."""

    true: np.ndarray  # for each time a keyword was said, the best score there, or -inf
    false: np.ndarray  # the score of each false alarm
    keyword_hours: float  # hours in which a false alarm was possible, summed over the keywords


@dataclass(frozen=True)
class Grouping:
    """The groups, such as speakers, that some Scores came from."""

    true: np.ndarray  # the group of each score
    false: np.ndarray
    keyword_hours: np.ndarray  # of each group


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% confidence interval."""

    value: float
    low: float
    high: float


def pool(parts: Iterable[Scores]) -> Scores:
    listed = [Scores(np.zeros(0), np.zeros(0), 0.0), *parts]
    return Scores(
        np.concatenate([part.true for part in listed]),
        np.concatenate([part.false for part in listed]),
        sum(part.keyword_hours for part in listed),
    )


def threshold_at(scores: Scores, fa_per_hour: ArrayLike) -> np.ndarray:
    """The lowest score that at most this many false alarms a keyword-hour exceed."""
    allowed = (np.asarray(fa_per_hour) * scores.keyword_hours + 1e-9).astype(int)
    ranked = np.append(np.sort(scores.false)[::-1], -np.inf)
    return ranked[np.minimum(allowed, len(scores.false))]


def detection_rate(scores: Scores, fa_per_hour: ArrayLike) -> np.ndarray:
    """The ROC: the share of occurrences that are detected, at each rate of false alarms."""
    missed = np.searchsorted(np.sort(scores.true), threshold_at(scores, fa_per_hour), side="right")
    return 1 - missed / len(scores.true)


def figure_of_merit(scores: Scores) -> float:
    """FOM: the mean detection rate at 1 to 10 false alarms a keyword-hour, from 0 to 100."""
    return 100 * float(detection_rate(scores, FOM_RATES).mean())


def resamples(count: int, seed: int = 0) -> Iterable[np.ndarray]:
    """RESAMPLES draws of `count` indices, with replacement."""
    random = np.random.default_rng(seed)
    return (random.integers(count, size=count) for _ in range(RESAMPLES))


def interval(value: float, drawn: ArrayLike) -> Estimate:
    """The central 95% of a figure's resampled values."""
    low, high = np.quantile(np.asarray(drawn), [0.025, 0.975]).tolist()
    return Estimate(value, min(low, value), max(high, value))


def bootstrap(
    whole: Scores, groups: Grouping, measures: Sequence[Callable[[Scores], float]]
) -> list[Estimate]:
    """Each measure of the scores, whose groups are drawn again whole."""
    hours, drawn = groups.keyword_hours, []
    for chosen in resamples(len(hours)):
        times = np.bincount(chosen, minlength=len(hours))
        again = Scores(
            whole.true.repeat(times[groups.true]), whole.false.repeat(times[groups.false]), times @ hours
        )
        if len(again.true):
            drawn.append([measure(again) for measure in measures])
    return [interval(measure(whole), np.array(drawn)[:, i]) for i, measure in enumerate(measures)]


def bootstrap_ratio(counts: ArrayLike, totals: ArrayLike) -> Estimate:
    """sum(counts) / sum(totals), over groups that are drawn again whole."""
    above, below = np.asarray(counts, float), np.asarray(totals, float)
    sums = np.array([(above[chosen].sum(), below[chosen].sum()) for chosen in resamples(len(above))])
    usable = sums[sums[:, 1] > 0]
    return interval(float(above.sum() / below.sum()), usable[:, 0] / usable[:, 1])


def at_least_wilson(percent: Estimate, trials: int) -> Estimate:
    """Widens a share's interval to Wilson's: resampling ten hits out of ten would claim certainty."""
    share, spread = percent.value / 100, Z_95**2 / trials
    middle = 100 * (share + spread / 2) / (1 + spread)
    half = 100 * (spread * max(share * (1 - share), 0) + spread**2 / 4) ** 0.5 / (1 + spread)
    return Estimate(
        percent.value, max(min(percent.low, middle - half), 0), min(max(percent.high, middle + half), 100)
    )


def percentage(counts: ArrayLike, totals: ArrayLike) -> Estimate:
    """The share of trials that were counted, from each group's count and number of trials."""
    return at_least_wilson(bootstrap_ratio(100 * np.asarray(counts), totals), int(np.sum(totals)))


def events_per_hour(counts: ArrayLike, hours: ArrayLike) -> Estimate:
    """At least as wide as a Poisson count's score interval: none in a minute does not mean never."""
    drawn, count, total = bootstrap_ratio(counts, hours), float(np.sum(counts)), float(np.sum(hours))
    middle, half = count + Z_95**2 / 2, Z_95 * (count + Z_95**2 / 4) ** 0.5
    low, high = max(middle - half, 0) / total, (middle + half) / total
    return Estimate(drawn.value, min(drawn.low, low), max(drawn.high, high))
