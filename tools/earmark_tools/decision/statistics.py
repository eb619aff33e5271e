"""Measures what speech is like and how a scorer mishears it, from which thresholds are predicted."""

from collections.abc import Iterable

import numpy as np

from earmark.phones import PHONES
from earmark.runtime.constants import NAT
from earmark.strictness.prediction import PhoneStatistics
from earmark_tools.decision.streams import Stream
from earmark_tools.hmm.alignments import Alignments

PRIOR_COUNT = 8  # of the shorter context's estimate in each longer one
LEAST_CONFUSION = 1e-5


def trigram_counts(utterances: Iterable[np.ndarray], count: int = len(PHONES)) -> np.ndarray:
    counts = np.zeros([count] * 3)
    for phones in utterances:
        np.add.at(counts, (phones[:-2], phones[1:-1], phones[2:]), 1)
    return counts


def smoothed(counts: np.ndarray) -> np.ndarray:
    """The probability of the third phone after the first two."""
    estimate = np.full(len(counts), 1 / len(counts))
    for seen in (counts.sum(axis=(0, 1)), counts.sum(axis=0), counts):
        estimate = (seen + PRIOR_COUNT * estimate) / (seen.sum(axis=-1, keepdims=True) + PRIOR_COUNT)
    return estimate


def measure_statistics(alignments: Alignments, stream: Stream, n: int) -> PhoneStatistics:
    """For a scorer of `n` phones."""
    estimate = smoothed(trigram_counts((aligned.phones for aligned in alignments if aligned is not None), n))
    middles = (stream.ends - np.diff(stream.ends, prepend=0) / 2).astype(int)
    heard = np.eye(n)
    np.add.at(heard, stream.phones, np.exp(stream.rows[:, :n].take(middles, axis=0, mode="clip") / -NAT))
    confusion = heard / heard.sum(axis=1, keepdims=True) + LEAST_CONFUSION
    return PhoneStatistics(estimate.astype(np.float32), confusion.astype(np.float32))
