"""Listens to a microphone for a few seconds, and gives a verdict in plain words."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from earmark.audio.health import READING_SECONDS, Health, Level, MicrophoneError, describe
from earmark.audio.sources import Capture
from earmark.event import RATE

RING_BYTES = 1 << 18
FAINT_DB = -65.0


@dataclass(frozen=True)
class Finding:
    is_well: bool
    text: str


def examine(device: str | None, seconds: float, show: Callable[[Level], object]) -> Finding:
    """Calls `show` ten times a second. Raises MicrophoneError if the device is busy, forbidden or gone."""
    verdicts: set[Health] = set()
    loudest, heard, shown = Level().db, 0.0, 0.0
    with closing(Capture()) as capture:
        capture.configure(device, RING_BYTES)
        while heard < seconds or not verdicts:
            heard += len(capture.read(round(READING_SECONDS * RATE))) / RATE
            if not capture.microphone:
                raise MicrophoneError(Health.MISSING, "the microphone opened, but its audio stopped")
            microphone = capture.microphone
            if microphone.meter.health:
                verdicts.add(microphone.meter.health)
            if heard >= shown + READING_SECONDS:
                shown += READING_SECONDS
                loudest = max(loudest, microphone.meter.level.db)
                show(microphone.meter.level)
    name = microphone.device.name
    if Health.CLIPPING in verdicts or verdicts == {Health.SILENT}:
        return Finding(
            False, describe(name, Health.CLIPPING if Health.CLIPPING in verdicts else Health.SILENT)
        )
    if loudest < FAINT_DB:
        advice = "If you spoke, raise its capture level in alsamixer"
        return Finding(False, f"the microphone {name!r} is very faint: {loudest:.0f} dB at most. {advice}")
    return Finding(True, f"the microphone {microphone} is working: the loudest sound was {loudest:.0f} dB")
