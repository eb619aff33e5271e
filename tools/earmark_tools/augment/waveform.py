"""Augmentation that ends in samples, for what must go through the runtime's own front end."""

import numpy as np
from scipy.fft import irfft, rfft
from scipy.signal import oaconvolve

from earmark_tools.augment.style import Talk, Talker
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.frontend import HOP

SEARCH = 96  # samples either way: half the period of a deep voice
PEAK_FRAME = 512
NOISE_PEAK = 300.0  # the RMS of the noise's loudest frame, in int16 steps


def rendered(talk: Talk) -> np.ndarray:
    """The talk at its stretched pace and its own pitch, by waveform-similarity overlap-add."""
    margin = 3 * HOP + SEARCH
    source, window = np.pad(talk.samples, margin), np.hanning(2 * HOP + 1)[:-1]
    starts = talk.positions(int(talk.stretched.sum())) + margin - HOP
    output = np.zeros((len(starts) + 1) * HOP, np.float32)
    follows = starts[0]
    for frame, start in enumerate(starts):
        around = source[start - SEARCH : start + SEARCH + 2 * HOP]
        best = start - SEARCH + np.correlate(around, source[follows : follows + 2 * HOP]).argmax()
        output[frame * HOP : (frame + 2) * HOP] += window * source[best : best + 2 * HOP]
        follows = best + HOP
    return output[HOP // 2 : -HOP // 2]


def in_room(rng: np.random.Generator, surroundings: Surroundings, samples: np.ndarray) -> np.ndarray:
    room = surroundings.rooms[rng.integers(len(surroundings.rooms))]
    return oaconvolve(samples, room.astype(np.float32))[: len(samples)]


def noise(rng: np.random.Generator, surroundings: Surroundings, talker: Talker, length: int) -> np.ndarray:
    """A recorded noise, clatter, a crowd or a hiss."""
    kind = rng.choice(4, p=[0.5, 0.2, 0.15, 0.15])
    if kind <= 1:
        sounds = surroundings.noises if kind == 0 and surroundings.noises else surroundings.clatter
        layers = [sounds[rng.integers(len(sounds))]]
    elif kind == 2:
        layers = [talker.talk(rng, 500, False).samples for _ in range(8)]
    else:
        spectrum = rfft(rng.standard_normal(1 << 16, np.float32))
        layers = [irfft(spectrum * (np.arange(len(spectrum)) + 200.0) ** -rng.uniform(0, 1))]
    excerpts = [layer.take(rng.integers(len(layer)) + np.arange(length), mode="wrap") for layer in layers]
    return np.array(excerpts).sum(axis=0, dtype=np.float32)


def talked_over(
    rng: np.random.Generator, surroundings: Surroundings, talker: Talker, speech: np.ndarray, below_db: float
) -> np.ndarray:
    """With running speech from across a room, whose loudest frame is `below_db` under the speech's."""
    other = in_room(
        rng, surroundings, np.resize(talker.talk(rng, len(speech) // HOP, False).samples, len(speech))
    )
    return speech + other * (_peak(speech) / _peak(other) * 10 ** (-below_db / 20))


def mixed(speech: np.ndarray, background: np.ndarray, snr_db: float) -> np.ndarray:
    """int16, with the loudest frame of the speech `snr_db` above that of the background."""
    total = speech / _peak(speech) * 10 ** (snr_db / 20) + background / _peak(background)
    return np.rint(total * min(NOISE_PEAK, 32000 / np.abs(total).max())).astype(np.int16)


def _peak(samples: np.ndarray) -> float:
    frames = np.pad(samples, (0, -len(samples) % PEAK_FRAME)).reshape(-1, PEAK_FRAME)
    return float(np.sqrt((frames**2).mean(axis=1).max())) + 1e-9
