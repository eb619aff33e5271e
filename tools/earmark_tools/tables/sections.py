"""Makers of the model sections that every scorer shares."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from earmark.phones import PHONES
from earmark.runtime.constants import FEATURE_ONE, FEATURES, NAT, SILENCE_INDEX, WEIGHT_ONE
from earmark.runtime.container import fields

# A corpus holds few phones as long as those of a word that is called out alone.
DRAWN_OUT = 1.5  # times the length that 99.5% of a phone's examples stay within
LONGEST_FRAMES = (30, 90)
LONGEST_GAP_FRAMES = 50
UNSEEN_SHARE = 0.02  # of each histogram, spread evenly


def head_section(
    step_frames: int, delay: int, ctc: bool, phones: tuple[str, ...] = PHONES, level: bool = False
) -> dict[str, bytes]:
    """HEAD: a row every `step_frames` frames of 10 ms, describing the audio `delay` steps earlier."""
    columns = 2 * len(phones) + 1 + level if ctc else len(phones)
    return {"HEAD": fields(step_frames, delay, len(phones), columns, np.array(phones, "S4"))}


def durations_section(
    phones: ArrayLike, frames: ArrayLike, step_frames: int, phone_count: int = len(PHONES)
) -> dict[str, bytes]:
    """DURS, from examples: `phones[i]` lasted `frames[i]` frames of 10 ms."""
    bins = LONGEST_FRAMES[1] // step_frames
    lengths = np.arange(1, bins + 1)
    steps = np.clip(np.divide(frames, step_frames), 1, bins)
    longest, histograms = np.zeros(phone_count, np.uint8), np.zeros((phone_count, bins))
    for phone in range(phone_count):
        own = steps[np.equal(phones, phone)]
        own = own if own.size else steps
        whole = own.astype(int)  # a length of 2.3 steps covers 3 of them three times in ten
        counts = np.bincount(whole, whole + 1 - own, bins + 2) + np.bincount(whole + 1, own - whole, bins + 2)
        histograms[phone] = counts[lengths] / own.size
        longest[phone] = np.clip(DRAWN_OUT * np.quantile(own, 0.995), LONGEST_FRAMES[0] // step_frames, bins)
    longest[SILENCE_INDEX] = LONGEST_GAP_FRAMES // step_frames
    probability = (1 - UNSEEN_SHARE) * histograms + UNSEEN_SHARE / bins
    confidence = np.exp(-np.arange(256) / NAT)
    reals = probability, np.log(probability), histograms @ np.log(lengths), np.log(lengths), confidence
    return {"DURS": fields(bins, longest, *(np.rint(real * FEATURE_ONE).astype("<i2") for real in reals))}


def hyperplane_section(default: Mapping[str, float], anywhere: Mapping[str, float]) -> dict[str, bytes]:
    """HYPR, from the weights of FEATURES by name, each within 64 of 0. One left out weighs nothing."""
    planes = np.zeros((2, len(FEATURES)))
    for plane, weights in zip(planes, (default, anywhere), strict=True):
        plane[[FEATURES.index(name) for name in weights]] = list(weights.values())
    return {"HYPR": fields(np.rint(planes * WEIGHT_ONE).astype("<i4"))}
