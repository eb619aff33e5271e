"""Talk and noises, each in a room, as mel power. `mixing.py` puts them together.

Rooms are applied to the waveform. Tempo comes from where the frames are placed, and vocal-tract length
from the filter bank.
"""

import numpy as np
import soxr
from scipy.fft import irfft, next_fast_len, rfft
from scipy.signal import fftconvolve

from earmark.event import RATE
from earmark_tools.augment import synthetic
from earmark_tools.augment.style import Talk, Talker
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.frontend import BANDS, FRAME, HOP, mel_filters, power_spectra

FRAMES = 480
NOISE_FRAMES = 720
NOISE_SAMPLES = (NOISE_FRAMES - 1) * HOP + FRAME
WARPS = np.geomspace(0.9, 1.13, 15)
CHILD_WARPS = np.geomspace(1.15, 1.42, 8)
LONGEST_ECHO = 20_000  # samples
DIRECT_SOUND = 56  # samples at the start of a room's response
VOICES = 300  # that crowds are made of


class SceneSimulator:
    def __init__(self, surroundings: Surroundings, talker: Talker, seed: int, bands: int = BANDS) -> None:
        rng = np.random.default_rng(seed)
        self.surroundings, self.settings = surroundings, talker.settings
        self.filters = [mel_filters(warp, bands) for warp in (*WARPS, *CHILD_WARPS)]
        self.voices = [talker.talk(rng, FRAMES, False).samples for _ in range(VOICES)]

    def spoken(self, rng: np.random.Generator, talk: Talk) -> np.ndarray:
        """[FRAMES, BANDS]. Frame t lies t + 0.5 stretched frames into the talk."""
        centres = talk.positions(FRAMES)
        samples = talk.samples[: centres[-1] + FRAME]
        starts = np.clip(centres - FRAME // 2, 0, len(samples) - FRAME)
        if rng.random() < self.settings.room_share:
            samples = self._in_room(rng, samples)
        if rng.random() < self.settings.clipped_share:
            limit = np.abs(samples).max() * rng.uniform(0.1, 0.6)
            samples = np.clip(samples, -limit, limit)
        return self._mel(rng, samples, starts)

    def noise(self, rng: np.random.Generator) -> np.ndarray:
        """[NOISE_FRAMES, BANDS] of a recording at another speed, clatter, a crowd, or a swelling hiss."""
        kind, recordings = rng.choice(4, p=[0.42, 0.26, 0.18, 0.14]), self.surroundings.noises
        if kind == 0 and recordings:
            sound = _excerpt(rng, recordings[rng.integers(len(recordings))])
        elif kind <= 1:
            sound = synthetic.clatter(rng, NOISE_SAMPLES / RATE + 0.01)[:NOISE_SAMPLES]
        elif kind == 2:
            crowd = (self.voices[i] for i in rng.integers(VOICES, size=rng.integers(4, 14)))
            sound = np.sum([_excerpt(rng, voice, 1.15) * rng.uniform(0.4, 1) for voice in crowd], axis=0)
        else:
            swell = np.interp(np.linspace(0, 5, NOISE_SAMPLES), range(6), rng.normal(0, rng.random() / 2, 6))
            hiss = self._mel(rng, rng.standard_normal(NOISE_SAMPLES) * np.exp(swell))
            tilt_db = np.linspace(0, rng.uniform(-30, 10), hiss.shape[1])
            return _unit(hiss / hiss.mean(axis=0) * 10 ** (tilt_db / 10))
        return self._mel(rng, self._in_room(rng, sound) if kind == 2 or rng.random() < 0.5 else sound)

    def _in_room(self, rng: np.random.Generator, samples: np.ndarray) -> np.ndarray:
        """The room is resized and the talker moved, so that no room is heard twice.

        The convolution is circular: the last words echo at the start, as earlier ones would.
        """
        rooms, loudspeakers = self.surroundings.rooms, self.surroundings.loudspeakers
        room = rooms[rng.integers(len(rooms))]
        response = room[:LONGEST_ECHO].astype(np.float32)
        if len(room) > DIRECT_SOUND:
            places = np.arange(DIRECT_SOUND, len(room), np.exp(rng.uniform(-0.25, 0.25)))[:LONGEST_ECHO]
            echo = room[places.astype(int)] * 10 ** rng.uniform(-0.25, 0.2)
            response = np.append(response[:DIRECT_SOUND], echo).astype(np.float32)
        if loudspeakers and rng.random() < self.settings.loudspeaker_share:
            speaker = loudspeakers[rng.integers(len(loudspeakers))]
            response = fftconvolve(response, speaker[:2000].astype(np.float32))
        size = next_fast_len(-(-len(samples) // 8192), real=True) * 8192
        spectra = rfft(samples.astype(np.float32), size) * rfft(response / np.linalg.norm(response), size)
        return irfft(spectra)[: len(samples)]

    def _mel(
        self, rng: np.random.Generator, samples: np.ndarray, starts: np.ndarray | None = None
    ) -> np.ndarray:
        warp = (rng.integers(len(WARPS)) + rng.integers(len(WARPS))) // 2
        if rng.random() < self.settings.child_share:
            warp = len(WARPS) + rng.integers(len(CHILD_WARPS))
        return _unit(power_spectra(samples, starts) @ self.filters[warp])


def _unit(mel_power: np.ndarray) -> np.ndarray:
    return (mel_power / (mel_power.sum(axis=1).max() + 1e-20)).astype(np.float32)


def _excerpt(rng: np.random.Generator, sound: np.ndarray, fastest: float = 1.5) -> np.ndarray:
    """NOISE_SAMPLES of a looped sound, played faster or slower."""
    length = int(NOISE_SAMPLES * fastest ** rng.uniform(-1, 1))
    part = sound.take(rng.integers(len(sound)) + np.arange(length), mode="wrap").astype(np.float32)
    return np.resize(soxr.resample(part, length, NOISE_SAMPLES, "LQ"), NOISE_SAMPLES)
