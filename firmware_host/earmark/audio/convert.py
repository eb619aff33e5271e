"""Any rate, width and channel count, turned into the 16 kHz mono int16 that the runtime hears."""

import numpy as np
import soxr

from earmark.errors import EarmarkError
from earmark.event import RATE

LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
# DC is what a running mean with a time constant of 0.1 s follows: a high-pass filter at 1.6 Hz.
DC_KEPT = 1 - 1 / (0.1 * RATE)


class Converter:
    """Converts one stream, in blocks of [frames, channels]: signed integers, or floats in -1..1."""

    def __init__(self, rate: float, channels: int) -> None:
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise EarmarkError(
                f"its sample rate, {rate:,.0f} Hz, is outside {LOWEST_RATE:,} to {HIGHEST_RATE:,}"
            )
        self._channels = channels
        self._resampler = soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None
        self._first_frame: np.ndarray | None = None
        self._live = np.zeros(channels, bool)
        self._dc = 0.0

    def process(self, block: np.ndarray) -> np.ndarray:
        if not block.size:
            return np.zeros(0, np.int16)
        frames = _floats(block).reshape(-1, self._channels)
        if self._channels == 1 and not self._resampler:
            return _int16(frames[:, 0])
        mono = self._mix(frames)
        return _int16(self._without_dc(self._resampler.resample_chunk(mono) if self._resampler else mono))

    def flush(self) -> np.ndarray:
        """The samples that the resampler still holds when the stream ends."""
        if not self._resampler:
            return np.zeros(0, np.int16)
        return _int16(self._without_dc(self._resampler.resample_chunk(np.zeros(0, np.float32), last=True)))

    def _mix(self, frames: np.ndarray) -> np.ndarray:
        """The mean of the channels that have ever moved, so that dead ones cost a quiet signal no bits.

        Each is measured from its first value, or the resampler would ring on the step up to a DC offset.
        """
        if self._first_frame is None:
            self._first_frame = frames[0].copy()
        for channel in np.flatnonzero(~self._live):
            self._live[channel] = np.any(frames[:, channel] != self._first_frame[channel])
        weights = (self._live / max(1, self._live.sum())).astype(np.float32)
        return np.einsum("fc,c->f", frames, weights) - self._first_frame @ weights

    def _without_dc(self, samples: np.ndarray) -> np.ndarray:
        """Subtracts dc[n] = DC_KEPT dc[n-1] + (1 - DC_KEPT) x[n], in closed form, a second at a time."""
        for start in range(0, len(samples), RATE):
            second = samples[start : start + RATE]
            decay = np.exp(np.log(DC_KEPT) * np.arange(1, len(second) + 1))
            dc = decay * (self._dc + (1 - DC_KEPT) * np.cumsum(second / decay))
            self._dc = dc[-1]
            second -= dc
        return samples


def _floats(block: np.ndarray) -> np.ndarray:
    if block.dtype.kind == "i":
        return block.astype(np.float32) / -np.iinfo(block.dtype).min
    if block.dtype.kind != "f":
        raise EarmarkError(f"samples must be signed integers or floats, not {block.dtype}")
    if not -1 <= block.min() <= block.max() <= 1:
        block = np.nan_to_num(block).clip(-1, 1)
    return block.astype(np.float32, copy=False)


def _int16(samples: np.ndarray) -> np.ndarray:
    return np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16)
