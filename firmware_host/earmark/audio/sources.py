"""Where a listening loop gets its samples: a microphone that may come and go, or a recording."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from earmark.audio.capture import CaptureDevice
from earmark.audio.channels import Channels
from earmark.audio.echo import EchoCanceller, cleaned
from earmark.audio.health import Health
from earmark.audio.microphone import Microphone
from earmark.audio.wiring import Wiring
from earmark.budget import MIN_RING_BYTES

REFERENCE_RING_BYTES = 1 << 16
NOTHING = np.zeros(0, np.int16)


class Source(Protocol):
    is_live: bool  # it cannot be made to wait

    @property
    def health(self) -> Health: ...

    @property
    def overruns(self) -> int: ...

    @property
    def has_reference(self) -> bool: ...

    def configure(self, wiring: Wiring, ring_bytes: int) -> None:
        """May be called from any thread."""

    def read(self, count: int) -> np.ndarray | None:
        """Up to `count` samples, perhaps none. None is the end."""

    def is_echo(self, start: int, end: int) -> bool:
        """Whether the sound between these recent samples, of all that were read, was the appliance's own."""

    def close(self) -> None: ...


class Replay:
    """Blocks as `read_blocks` gives them, with or without a reference, as fast as they can be heard."""

    is_live, health, overruns = False, Health.OK, 0

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        self._blocks = cleaned(blocks)
        self._block = NOTHING
        self._canceller: EchoCanceller | None = None

    @property
    def has_reference(self) -> bool:
        return self._canceller is not None

    def configure(self, wiring: Wiring, ring_bytes: int) -> None:
        """A recording needs neither."""

    def read(self, count: int) -> np.ndarray | None:
        if not len(self._block):
            if (ready := next(self._blocks, None)) is None:
                return None
            self._block, self._canceller = ready
        samples, self._block = self._block[:count], self._block[count:]
        return samples

    def is_echo(self, start: int, end: int) -> bool:
        return bool(self._canceller and self._canceller.is_echo(start, end))

    def close(self) -> None:
        self._blocks = iter(())


class Capture:
    """A microphone and its reference, if it has one. Each is looked for again whenever it stops.

    If one cannot be opened at the start, `read` raises MicrophoneError, unless this is `patient`.
    """

    is_live = True

    def __init__(self, patient: bool = False) -> None:
        self.canceller: EchoCanceller | None = None
        self._patient = patient
        self._wanted, self._ring_bytes = Wiring(), MIN_RING_BYTES
        self._wiring: Wiring | None = None
        self._input: CaptureDevice | None = None
        self._reference: CaptureDevice | None = None
        self._ready = NOTHING
        self._position = self._origin = self._earlier_overruns = 0

    @property
    def microphone(self) -> Microphone | None:
        return self._input.microphone if self._input else None

    @property
    def health(self) -> Health:
        return self._input.health if self._input else Health.MISSING

    @property
    def overruns(self) -> int:
        return self._earlier_overruns + (self._input.ring.overruns if self._input else 0)

    @property
    def has_reference(self) -> bool:
        return bool(self._reference.microphone if self._reference else self.canceller)

    def configure(self, wiring: Wiring, ring_bytes: int) -> None:
        self._wanted, self._ring_bytes = wiring, ring_bytes
        if self._input:
            self._input.ring.resize(ring_bytes)

    def read(self, count: int) -> np.ndarray:
        device = self._input if self._input and self._wanted == self._wiring else self._connect(self._wanted)
        if not self.canceller:
            self._ready = device.read(count)
        elif not len(self._ready):
            heard = device.read(REFERENCE_RING_BYTES)
            pair = (heard, self._reference.read(REFERENCE_RING_BYTES)) if self._reference else heard.T
            self._ready = self.canceller.process(*pair)
        samples, self._ready = self._ready[:count], self._ready[count:]
        self._position += len(samples)
        return samples

    def is_echo(self, start: int, end: int) -> bool:
        return bool(self.canceller and self.canceller.is_echo(start - self._origin, end - self._origin))

    def close(self) -> None:
        for device in filter(None, (self._input, self._reference)):
            device.close()

    def _connect(self, wiring: Wiring) -> CaptureDevice:
        self.close()
        patient, self._earlier_overruns = self._patient or bool(self._input), self.overruns
        self._wiring, self._ready, self._origin, self._reference = wiring, NOTHING, self._position, None
        self._input = CaptureDevice(wiring.device, wiring.channels, self._ring_bytes, patient)
        if name := wiring.reference_device:
            self._reference = CaptureDevice(
                name, Channels(), REFERENCE_RING_BYTES, patient, is_reference=True
            )
        self.canceller = EchoCanceller(separate_clocks=bool(name)) if wiring.has_reference else None
        for device in filter(None, (self._reference, self._input)):
            device.wait_until_open()
        return self._input
