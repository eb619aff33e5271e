"""Where a listening loop gets its samples: a microphone that may come and go, or a recording."""

import logging
import math
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

import numpy as np

from earmark.audio.health import Health, MicrophoneError, describe
from earmark.audio.ring import MIN_RING_BYTES, Ring

if TYPE_CHECKING:
    from earmark.audio.microphone import Microphone

WAIT_SECONDS = 0.1
STALLED_AFTER_WAITS = 50  # counted, not timed, so that a pause of the whole process is not a stall
RETRY_SECONDS = 2.0
SETTLED_SECONDS = 30.0
OVERRUN_NOTICE_SECONDS = 60.0
NOTHING = np.zeros(0, np.int16)

log = logging.getLogger(__name__)


class Source(Protocol):
    is_live: bool  # it cannot be made to wait
    health: Health
    overruns: int

    def configure(self, device: str | None, ring_bytes: int) -> None:
        """May be called from any thread."""

    def read(self, count: int) -> np.ndarray | None:
        """Up to `count` samples, perhaps none. None is the end."""

    def close(self) -> None: ...


class Replay:
    """Blocks of 16 kHz mono int16, such as `read_blocks` gives, as fast as they can be heard."""

    is_live, health, overruns = False, Health.OK, 0

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        self._blocks = iter(blocks)
        self._block = NOTHING

    def configure(self, device: str | None, ring_bytes: int) -> None:
        """A recording needs neither."""

    def read(self, count: int) -> np.ndarray | None:
        block = self._block if len(self._block) else next(self._blocks, None)
        if block is None:
            return None
        self._block = block[count:]
        return block[:count]

    def close(self) -> None:
        self._blocks = iter(())


class Capture:
    """A microphone, looked for again by name whenever it stops. Changes in its health are logged.

    If it cannot be opened at the start, `read` raises MicrophoneError, unless it is `patient`.
    """

    is_live = True

    def __init__(self, patient: bool = False) -> None:
        self.health = Health.MISSING
        self.overruns = 0
        self.microphone: Microphone | None = None
        self._patient = patient
        self._ring = Ring(MIN_RING_BYTES)
        self._wanted: str | None = None
        self._opened_as: str | None = None
        self._complaint = ""
        self._waits = 0
        self._retry_at = self._unwell_at = self._overrun_told_at = -math.inf

    def configure(self, device: str | None, ring_bytes: int) -> None:
        self._wanted = device
        self._ring.resize(ring_bytes)

    def read(self, count: int) -> np.ndarray:
        if self._wanted != self._opened_as:
            self.close()
        if self.microphone is None and time.monotonic() >= self._retry_at:
            self._open()
        samples = self._ring.read(count, WAIT_SECONDS)
        if self.microphone:
            self._waits = 0 if len(samples) else self._waits + 1
            self._check(self.microphone)
        return samples

    def close(self) -> None:
        microphone, self.microphone = self.microphone, None
        if microphone:
            microphone.close()

    def _open(self) -> None:
        from earmark.audio.microphone import Microphone  # only now is PyAudio needed

        self._opened_as = self._wanted
        try:
            self.microphone = Microphone(self._opened_as, self._ring)
        except MicrophoneError as error:
            if not self._patient:
                raise
            self._complain(error.health, str(error))
        else:
            self.health, self._complaint, self._waits, self._patient = Health.OK, "", 0, True
            log.info("listening to %s", self.microphone)
        self._retry_at = time.monotonic() + RETRY_SECONDS

    def _check(self, microphone: "Microphone") -> None:
        name, now = microphone.device.name, time.monotonic()
        if self._waits >= STALLED_AFTER_WAITS or (self._waits and not microphone.is_active):
            self.close()
            self._complain(
                Health.MISSING, f"the microphone {name!r} has stopped; waiting for it to come back"
            )
        elif microphone.meter.health in (Health.SILENT, Health.CLIPPING):
            self._unwell_at = now
            self._complain(microphone.meter.health, describe(name, microphone.meter.health))
        else:
            self.health = Health.OK
            # A fault that comes and goes, like clipping beside a loudspeaker, must not fill the log.
            if self._complaint and now > self._unwell_at + SETTLED_SECONDS:
                self._complaint = ""
                log.info(describe(name, Health.OK))
        if self.overruns != self._ring.overruns:
            self.overruns = self._ring.overruns
            if now > self._overrun_told_at + OVERRUN_NOTICE_SECONDS:
                self._overrun_told_at = now
                log.warning(
                    "overrun %d: audio came faster than it could be heard, and some was lost. "
                    "A larger budget gives a longer ring",
                    self.overruns,
                )

    def _complain(self, health: Health, complaint: str) -> None:
        self.health = health
        if complaint != self._complaint:
            self._complaint = complaint
            log.warning(complaint)
