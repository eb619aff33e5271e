"""Predicts, from its phones alone, the threshold at which a keyword gives a wanted false-alarm rate.

A pronunciation is summed up by a few descriptors: its length, its mix of phones, and how often speech
holds something that the scorer would take for it. The threshold is linear in those, with coefficients
that `earmark_tools.decision` fits on speakers whom the scorer never heard.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from earmark.errors import EarmarkError
from earmark.phones import Pronunciation

TAG, FOREIGN_TAG = "STRI", "LANG"
DEFAULT_FA_PER_HOUR = 0.2
RATES = np.array([0.01, 0.05, 0.25, 1, 5, 40])  # false alarms an hour at which thresholds are fitted
INCESSANT = 36_000  # false alarms an hour: one for each phone that is spoken
LENGTHS = np.array([2, 3, 4, 6, 8, 11, 15])  # phones, at which true scores are recorded
QUANTILES = np.linspace(0, 1, 21)
SUMMARY = 7  # descriptors besides the share of each phone
SURPRISE_SCALE = 16  # units of a nat in the trigram table
WEAK_RECALL = 0.6
SETTLING_PHONES = 8  # after which speech no longer depends on how it began
BATCH = 64  # spellings whose contexts fit in a cache


@dataclass(frozen=True)
class PhoneStatistics:
    """What the speech is like, and how the scorer mishears it."""

    trigram: np.ndarray  # [phones] * 3: the probability of the third phone after the first two
    confusion: np.ndarray  # [said, heard]

    def ngrams(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The probability of a phone after no other, after one, and after two."""
        trigram = self.trigram / self.trigram.sum(axis=2, keepdims=True)
        pairs = np.ones(trigram.shape[:2], trigram.dtype)
        for _ in range(SETTLING_PHONES):
            pairs = np.einsum("ab,abc->bc", pairs, trigram)
        return pairs.sum(axis=0) / pairs.sum(), pairs / pairs.sum(axis=1, keepdims=True), trigram

    def surprise(self, spellings: np.ndarray, blur: float) -> np.ndarray:
        """For each of [spellings, phones]: -ln of the chance that speech, from any point on, is heard so."""
        likeness = (self.confusion ** (1 / blur)).astype(np.float32)
        likeness /= likeness.max(axis=0)
        onward = np.ascontiguousarray(self.trigram.transpose(1, 2, 0), np.float32)
        context = np.ones((*likeness.shape, len(spellings)), np.float32)  # [last, the one before, spelling]
        chance, total = np.float32(likeness.size), np.zeros(len(spellings))
        for heard in spellings.T:
            context = (onward @ context).swapaxes(0, 1)
            context *= (likeness[:, heard] / chance)[:, None]
            chance = context.sum(axis=(0, 1))
            total -= np.log(chance)
        return total

    def describe_all(self, spellings: Sequence[Sequence[int]], variants: Sequence[float]) -> np.ndarray:
        """[spellings, descriptors]. Spellings of one length are worked out together."""
        n = np.array([len(phones) for phones in spellings])
        near, far, shares = np.zeros(len(n)), np.zeros(len(n)), np.zeros((len(n), len(self.confusion)))
        for length in set(n.tolist()):
            alike = np.flatnonzero(n == length)
            for batch in np.array_split(alike, -(-len(alike) // BATCH)):
                phones = np.array([spellings[i] for i in batch])
                near[batch], far[batch] = (self.surprise(phones, blur) / length for blur in (1, 2))
                np.add.at(shares, (batch[:, None], phones), 1 / length)
        summary = [n / n, 4 / n, 2 / np.sqrt(n), near, far, 4 * near / n, 4 * np.log(variants) / n]
        return np.column_stack([*summary, shares])


@dataclass(frozen=True)
class Calibration:
    """One hyperplane's behaviour, in its own raw units."""

    thresholds: np.ndarray  # [RATES, descriptors]
    true_scores: np.ndarray  # [LENGTHS, QUANTILES] of keywords said in noise
    scale: np.ndarray  # (power, bonus): score = n ** power * (raw - threshold at 1 an hour) + bonus * ln n
    evidence: np.ndarray  # the lowest and highest rate that the fit had enough speech for


@dataclass(frozen=True)
class OperatingPoint:
    """One pronunciation's decision: it fires when `slope * raw + offset` reaches `threshold`."""

    slope: float
    offset: float
    threshold: float
    recall: float  # the share of utterances expected to get there, in noise
    ladder: np.ndarray  # the score that gives each of RATES

    @property
    def raw_threshold(self) -> float:
        return (self.threshold - self.offset) / self.slope

    def fa_per_hour(self, score: float) -> float:
        """How often other speech reaches this score."""
        log_rate = along(np.array([-score]), -self.ladder, np.log(RATES)[None])[0]
        return math.exp(min(log_rate, math.log(INCESSANT)))


@dataclass(frozen=True)
class Strictness:
    phones: tuple[str, ...]
    statistics: PhoneStatistics
    calibration: Calibration
    foreign_shift: float | None = None  # of raw thresholds in other languages, if the model was fitted on any

    def settings(self, pronunciations: Sequence[Pronunciation], fa_per_hour: float) -> list[OperatingPoint]:
        """For each of one keyword's pronunciations, such that together they give `fa_per_hour`."""
        return self.settings_for_all([(pronunciations, fa_per_hour)])

    def settings_for_all(
        self, keywords: Sequence[tuple[Sequence[Pronunciation], float]]
    ) -> list[OperatingPoint]:
        """The same for many keywords, one after another, and much faster than one at a time."""
        for _, rate in keywords:
            if not 0 < rate < math.inf:
                raise EarmarkError(f"false alarms an hour must be a number above 0, not {rate:g}")
        spellings = [[self.phones.index(phone) for phone in phones] for own, _ in keywords for phones in own]
        variants, rates = zip(*((len(own), rate) for own, rate in keywords for _ in own), strict=True)
        n, fit = np.array([len(phones) for phones in spellings]), self.calibration
        ladders = self.statistics.describe_all(spellings, variants) @ fit.thresholds.T
        # Where rungs cross, the laxer rate's stands: its fit saw more alarms, and the other is the riskier.
        ladders = np.maximum.accumulate(ladders[:, ::-1], axis=1)[:, ::-1] - 1e-4 * np.arange(len(RATES))
        raw = along(np.log(rates), np.log(RATES), ladders)
        power, bonus = fit.scale.tolist()
        slope = n**power
        offset = bonus * np.log(n) - slope * along(np.zeros(len(n)), np.log(RATES), ladders)
        by_length = np.column_stack([np.interp(raw, scores, QUANTILES) for scores in fit.true_scores])
        missed = along(n.clip(LENGTHS[0], LENGTHS[-1]), LENGTHS, by_length)
        numbers = np.column_stack([slope, offset, slope * raw + offset, 1 - missed]).tolist()
        scored = slope[:, None] * ladders + offset[:, None]
        return [
            OperatingPoint(a, b, at, recall, ladder)
            for (a, b, at, recall), ladder in zip(numbers, scored, strict=True)
        ]

    def beyond_evidence(self, fa_per_hour: float) -> str | None:
        """A line for the user, if the rate is one that the model's fit could not check."""
        low, high = self.calibration.evidence
        if low * 0.999 <= fa_per_hour <= high * 1.001:
            return None
        return (
            f"{fa_per_hour:g} false alarms an hour is beyond the evidence: this model was measured "
            f"from {low:.2g} to {high:.2g}, so the threshold is an extrapolation"
        )


def along(x: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Interpolates each x in its own row of ys, and carries the end segments on outwards."""
    i, row = np.searchsorted(xs, x).clip(1, len(xs) - 1), np.arange(len(x))
    return ys[row, i - 1] + (ys[row, i] - ys[row, i - 1]) * (x - xs[i - 1]) / (xs[i] - xs[i - 1])


def surprise_bytes(trigram: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(-SURPRISE_SCALE * np.log(trigram)), 0, 255).astype(np.uint8)


def strictness_section(
    statistics: PhoneStatistics, default: Calibration, anywhere: Calibration
) -> dict[str, bytes]:
    """STRI, which only the host reads: the trigram as bytes of surprise, then all else as float32."""
    arrays = [getattr(fit, field.name) for fit in (default, anywhere) for field in fields(Calibration)]
    numbers = np.concatenate([array.ravel() for array in (statistics.confusion, *arrays)])
    return {TAG: surprise_bytes(statistics.trigram).tobytes() + numbers.astype("<f4").tobytes()}


def foreign_section(default: float, anywhere: float) -> dict[str, bytes]:
    """LANG, which only the host reads: each hyperplane's `foreign_shift`, as float32."""
    return {FOREIGN_TAG: np.array([default, anywhere], "<f4").tobytes()}


def read_strictness(sections: Mapping[str, bytes], phones: tuple[str, ...], anywhere: bool) -> Strictness:
    count, data = len(phones), sections.get(TAG, b"")
    fit = [(len(RATES), SUMMARY + count), (len(LENGTHS), len(QUANTILES)), (2,), (2,)]
    shapes = [(count, count), *fit, *fit]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    damaged = EarmarkError("the table is damaged: it cannot set thresholds")
    if len(data) != count**3 + 4 * ends[-1]:
        raise damaged
    numbers = np.frombuffer(data, "<f4", offset=count**3)
    confusion, *arrays = (
        part.reshape(shape) for part, shape in zip(np.split(numbers, ends[:-1]), shapes, strict=True)
    )
    calibration = Calibration(*(arrays[len(fit) :] if anywhere else arrays[: len(fit)]))
    if not (np.all(np.abs(numbers) < 1e4) and np.all(confusion > 1e-9) and 0 <= calibration.scale[0] <= 2):
        raise damaged
    surprise = np.frombuffer(data, np.uint8, count**3).reshape(count, count, count)
    statistics = PhoneStatistics(np.exp(surprise / np.float32(-SURPRISE_SCALE)), confusion)
    if FOREIGN_TAG not in sections:
        return Strictness(phones, statistics, calibration)
    if len(sections[FOREIGN_TAG]) != 8 or not np.all(
        np.abs(shifts := np.frombuffer(sections[FOREIGN_TAG], "<f4")) < 1e4
    ):
        raise damaged
    return Strictness(phones, statistics, calibration, float(shifts[int(anywhere)]))
