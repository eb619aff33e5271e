"""The microphone less the appliance's own sound."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from earmark.audio.echo.alignment import EARLIEST, LEAD, TAPS, WINDOW, EchoLag
from earmark.audio.echo.residual import Gate, is_like
from earmark.audio.echo.speex import FRAME, TAIL, AdaptiveFilter
from earmark.audio.history import History
from earmark.audio.stream import CutShort
from earmark.event import RATE

KEPT_SECONDS = 8
JUDGED_SAMPLES = 5 * RATE
MAX_WAIT = EARLIEST + RATE // 10  # for a reference that has stalled
SILENT = 4  # a reference that stays within this plays nothing
MEASURE_EVERY, MEASURE_SETTLED_EVERY = WINDOW // 2, 4 * WINDOW
POWER_KEPT = 1 - FRAME / (2 * RATE)


class EchoCanceller:
    """Takes 16 kHz int16 from the microphone and the reference, and gives the microphone's samples back.

    With `separate_clocks`, the two come from different devices, and their blocks may differ in length.
    """

    def __init__(self, separate_clocks: bool = False) -> None:
        self._heard, self._played, self._left = (History(KEPT_SECONDS) for _ in range(3))
        self._alignment = EchoLag(self._heard, self._played, separate_clocks)
        self._filter, self._gate = AdaptiveFilter(), Gate()
        self._separate_clocks = separate_clocks
        self._last_played = np.zeros(FRAME, np.int16)
        self._silent_for = TAIL  # samples of the reference, as the filter gets it
        self._given = 0
        self._powers = np.zeros(2)  # before and after the filter, while something plays

    @property
    def delay(self) -> float | None:
        """Seconds from the reference to its echo, or None if no echo has been found."""
        offset = self._alignment.offset(self._heard.end)
        return (self._arrival - offset) / RATE if self._alignment.is_found else None

    @property
    def drift(self) -> float:
        """How much faster the reference's clock runs than the microphone's, as a share."""
        return self._alignment.drift

    @property
    def removed_db(self) -> float | None:
        """What the filter took from the last two seconds or so of playback, or None if there was none."""
        return 10 * math.log10(self._powers[0] / self._powers[1]) if self._powers.all() else None

    def process(self, microphone: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """The samples that are ready. They lag by up to 40 ms, and by however late the reference is."""
        ready = [np.zeros(0, np.int16)]
        for at in range(0, max(len(microphone), len(reference)), RATE):
            self._heard.add(microphone[at : at + RATE])
            self._played.add(reference[at : at + RATE])
            ready += self._advance()
        return np.concatenate(ready)

    def flush(self) -> np.ndarray:
        """Ends the stream, and gives the rest."""
        missing, silence = self._heard.end - self._given, np.zeros(MAX_WAIT + 2 * FRAME, np.int16)
        return self.process(silence, silence)[:missing]

    def is_echo(self, start: int, end: int) -> bool:
        """Whether the sound between these recent samples was the appliance's own."""
        start = max(start - 4 * FRAME, end - JUDGED_SAMPLES)
        end = min(end + 4 * FRAME, self._left.end)
        if end - start < 4 * FRAME:
            return False
        shifts = [0]
        # At the start of playback, the echo may not have been found yet.
        if (measured := self._alignment.measure(start, end - EARLIEST // 2, self._arrival)) and not measured[
            1
        ]:
            shifts.append(round(measured[0]))
        left, references = (
            self._left.between(start, end),
            [self._alignment.reference(start, end, s) for s in shifts],
        )
        return any(_plays(played) and is_like(left, played) for played in references)

    @property
    def _arrival(self) -> int:
        return self._played.end - self._heard.end

    def _advance(self) -> Iterator[np.ndarray]:
        """Works through the frames that both streams have reached, and stops for each measure."""
        while True:
            start = self._left.end
            self._alignment.keep_near(start, self._arrival)
            reached = self._played.end - round(self._alignment.offset(start)) - LEAD - TAPS
            end = min(self._heard.end, max(reached, self._heard.end - MAX_WAIT)) // FRAME * FRAME
            end = min(end, start - start % MEASURE_EVERY + MEASURE_EVERY)
            if end <= start:
                return
            samples = np.concatenate(list(self._cancel(start, end)))[0 if start else FRAME :]
            self._given += len(samples)
            yield samples
            if end % MEASURE_EVERY == 0:
                self._measure(end)

    def _cancel(self, start: int, end: int) -> Iterator[np.ndarray]:
        """Once the last echo has died away the microphone passes untouched, at almost no cost."""
        heard, played = self._heard.between(start, end), self._alignment.reference(start, end)
        played = np.concatenate([self._last_played, played])
        self._last_played = played[-FRAME:]
        is_active = []
        for plays in _plays(played[FRAME:].reshape(-1, FRAME)).tolist():
            self._silent_for = 0 if plays else self._silent_for + FRAME
            is_active.append(self._silent_for <= TAIL)
        low = 0
        for active, frames in groupby(is_active):
            high = low + FRAME * len(list(frames))
            part = heard[low:high]
            self._left.add(self._subtract(part, played[low + FRAME : high + FRAME]) if active else part)
            left = self._left.between(start + low - FRAME, start + high)
            yield self._gate.process(left, played[low : high + FRAME]) if active else left[:-FRAME]
            low = high

    def _subtract(self, heard: np.ndarray, played: np.ndarray) -> np.ndarray:
        left = self._filter.cancel(heard, played)
        self._powers *= POWER_KEPT ** (len(heard) / FRAME)
        self._powers += np.square([heard, left], dtype=np.float32).sum(axis=1)
        return left

    def _measure(self, position: int) -> None:
        is_settled = self._alignment.is_found and not self._separate_clocks
        if position % (MEASURE_SETTLED_EVERY if is_settled else WINDOW if self._alignment.is_found else 1):
            return
        was_found = self._alignment.is_found
        self._alignment.update(position, self._arrival)
        if self._alignment.is_found and not was_found:  # later moves follow lost audio: the room is the same
            self._filter = AdaptiveFilter()


def cleaned(blocks: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, EchoCanceller | None]]:
    """The microphone's samples in the blocks of `read_blocks`, and their canceller if they have one."""
    canceller = None
    try:
        for block in blocks:
            if block.ndim == 1:
                yield block, None
                continue
            canceller = canceller or EchoCanceller()
            for at in range(0, len(block), RATE):
                yield canceller.process(*block[at : at + RATE].T), canceller
    except CutShort:
        if canceller:
            yield canceller.flush(), canceller
        raise
    if canceller:
        yield canceller.flush(), canceller


def _plays(reference: np.ndarray) -> np.ndarray:
    return (reference.max(axis=-1) > SILENT) | (reference.min(axis=-1) < -SILENT)
