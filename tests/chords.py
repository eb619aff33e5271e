"""A model for a language of chords, so that tests can say exactly what is heard, and when.

Each phone is two tones. The network is a real one, with set weights, and runs in the real runtime.
"""

import functools
import itertools

import numpy as np

from earmark.phones import PHONES, SILENCE
from earmark.runtime import Model, pronounce_keywords
from earmark.runtime.model import SCOUT_TAG
from earmark.runtime.rivals import rules_section
from earmark.strictness.prediction import (
    LENGTHS,
    QUANTILES,
    RATES,
    SUMMARY,
    Calibration,
    PhoneStatistics,
    strictness_section,
)
from earmark.words import Keyword, parse_keyword, pronounce
from earmark_tools.decision.words import RULES
from earmark_tools.frontend import BANDS, STACK, mel_filters, network_inputs
from earmark_tools.tables.sections import durations_section, head_section, hyperplane_section
from earmark_tools.training.quantise import scorer_sections
from earmark_tools.training.weights import Block, Linear, Weights

RATE = 16_000
STEP = 480
DELAY = 4
TONE_BANDS = np.arange(10, 40, 3)
HERTZ = mel_filters()[:, TONE_BANDS].argmax(axis=0) * RATE / 512
CHORDS = dict(zip(PHONES[1:], itertools.combinations(range(len(TONE_BANDS)), 2), strict=False))
WIDTH = 32


def chord(phone, steps=3, blend=None):
    """A phone, or one half-way to the phone `blend`."""
    time = np.arange(round(steps * STEP)) / RATE
    tones = {tone for name in (phone, blend) if name in CHORDS for tone in CHORDS[name]}
    wave = sum((np.sin(2 * np.pi * HERTZ[tone] * time) for tone in tones), np.zeros(len(time)))
    return (4000 * wave).astype(np.int16)


def quiet(seconds):
    return np.zeros(round(seconds * RATE), np.int16)


def play(*parts, steps=3):
    """Joins words, seconds of silence and samples."""

    def sound(part):
        if isinstance(part, str):
            return np.concatenate([chord(phone, steps) for phone in pronounce(part)[0]])
        return part if isinstance(part, np.ndarray) else quiet(part)

    return np.concatenate([sound(part) for part in parts])


def down(db, *parts):
    """The same, so much more quietly."""
    return (play(*parts) * 10 ** (-db / 20)).astype(np.int16)


def _weights(count):
    """The head matches chords on each tone's level, less 16 dB and cut off at 0, DELAY steps ago.

    Both halves of the stream carry the levels. The block adds the delayed ones to the first half and
    takes them from the second, and the head reads the difference.
    """
    channels, up = np.arange(WIDTH), np.eye(WIDTH)
    stem, taps = np.zeros((STACK * BANDS, WIDTH)), np.zeros((DELAY + 1, WIDTH))
    stem[BANDS + TONE_BANDS[channels % 16 % len(TONE_BANDS)], channels] = taps[0] = 1
    down = np.diag(np.where(channels < 16, 0.5, -0.5))
    match, bias = np.zeros((count, 16)), np.full(count, -5.0)
    match[:, : len(TONE_BANDS)], bias[0] = -5, 0
    for phone, pair in CHORDS.items():
        match[PHONES.index(phone), pair] = 5
    head = np.hstack([match, -match])
    zeros = np.zeros(WIDTH)
    block = Block(1, taps, zeros, Linear(up, zeros - 1), Linear(down, zeros))
    with_ctc = Linear(np.vstack([head, head, head[:1]]), np.concatenate([bias, bias, bias[:1]]))
    return Weights(Linear(stem.T, zeros), (block,), with_ctc)


def _strictness():
    """Whatever the phones, the raw threshold is -0.63 at the default rate, and falls to -1.6 at 40."""
    thresholds = np.zeros((len(RATES), SUMMARY + len(PHONES)))
    thresholds[:, 0] = [-0.1, -0.5, -0.65, -0.9, -1.2, -1.6]
    fit = Calibration(thresholds, np.zeros((len(LENGTHS), len(QUANTILES))), np.zeros(2), RATES[[0, -1]])
    count = len(PHONES)
    return strictness_section(
        PhoneStatistics(np.full([count] * 3, 1 / count), np.eye(count) + 0.01), fit, fit
    )


def chord_scorer(phones=PHONES):
    """Phones past the English ones are never heard."""
    every = np.concatenate([chord(phone) for phone in (SILENCE, *CHORDS, SILENCE, SILENCE)])
    return scorer_sections(_weights(len(phones)), network_inputs(every)[None], phones=phones)


@functools.cache
def chord_model():
    frames = np.random.default_rng(0).lognormal(2.2, 0.4, 20_000)
    plane = {"log_presence": 1, "log_duration": 0.05, "weakest_phone": 0.1}
    return Model(
        chord_scorer()
        | head_section(STACK, DELAY, ctc=True)
        | durations_section(np.arange(len(frames)) % len(PHONES), frames, STACK)
        | hyperplane_section(plane | {"pause": 0.1}, plane)
        | _strictness()
    )


@functools.cache
def word_testing_chord_model():
    """Its score alone would let a long phrase through with a wrong word."""
    plane = {"log_presence": 0.15}
    return Model(
        chord_model().sections | hyperplane_section(plane, plane) | rules_section(list(RULES.values()))
    )


@functools.cache
def level_hearing_chord_model():
    """The same, with levels in its rows. A keyword scores up to 1 more for standing out."""
    plane = {"log_presence": 0.15, "prominence": 1}
    return Model(
        word_testing_chord_model().sections
        | head_section(STACK, DELAY, ctc=True, level=True)
        | hyperplane_section(plane, plane)
    )


@functools.cache
def scouted_chord_model():
    """It is its own scout, so that the cascade should change no event."""
    return Model(chord_model().sections | {SCOUT_TAG: chord_model().table})


def pronunciations(keyword):
    """Of a `Keyword`, or of its line."""
    keyword = keyword if isinstance(keyword, Keyword) else parse_keyword(keyword)
    return pronounce_keywords(chord_model(), [keyword])[0].pronunciations
