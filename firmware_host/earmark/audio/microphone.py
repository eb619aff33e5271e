"""Microphones through PyAudio: found by name, opened as they allow, and captured into a ring."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyaudio

from earmark.audio import alsa
from earmark.audio.convert import Converter
from earmark.audio.health import Health, Meter, MicrophoneError, describe
from earmark.audio.ring import Ring

BLOCK_SECONDS = 0.03
CARD_NUMBER = re.compile(r" \(hw:[\d,]+\)")


@dataclass(frozen=True)
class Device:
    name: str
    index: int
    channels: int
    rate: int
    default: bool


@contextmanager
def _portaudio() -> Iterator[Any]:
    """PortAudio lists devices only as it starts, so each search for a microphone starts it anew."""
    try:
        with alsa.hushed():
            audio = pyaudio.PyAudio()
    except OSError as error:
        raise MicrophoneError(Health.MISSING, f"the sound system cannot be started: {error}") from error
    try:
        yield audio
    finally:
        with alsa.hushed():
            audio.terminate()


def _inputs(audio: Any) -> list[Device]:
    default = None
    with suppress(OSError):
        default = audio.get_default_input_device_info()["index"]
    infos = map(audio.get_device_info_by_index, range(audio.get_device_count()))
    return [
        Device(str(info["name"]), i, info["maxInputChannels"], round(info["defaultSampleRate"]), i == default)
        for i, info in enumerate(infos)
        if info["maxInputChannels"] > 0
    ]


def list_microphones() -> list[Device]:
    """Those that can be opened now. `alsa.refused_cards` has the others."""
    with _portaudio() as audio:
        return _inputs(audio)


def match_name(wanted: str, names: Collection[str]) -> str | None:
    """The name that is `wanted` or, failing that, contains it, whatever its case.

    A card's number changes when it is plugged in again, so it only tells twins apart.
    """

    def bare(name: str) -> str:
        return CARD_NUMBER.sub("", name).casefold()

    for found in (
        [name for name in names if name.casefold() == wanted.casefold()],
        [name for name in names if bare(name) == bare(wanted)],
        [name for name in names if bare(wanted) in bare(name) or wanted.casefold() in name.casefold()],
    ):
        if len(found) > 1:
            choices = ", ".join(map(repr, found))
            raise MicrophoneError(Health.MISSING, f"{wanted!r} fits several microphones: {choices}")
        if found:
            return found[0]
    return None


def _find(audio: Any, wanted: str | None) -> Device:
    devices, refused = {device.name: device for device in _inputs(audio)}, alsa.refused_cards()
    if wanted is None:
        name = next((device.name for device in devices.values() if device.default), next(iter(refused), None))
        # Where ALSA's default will not open, PortAudio takes the first device that does.
        if name in devices and name != "default" and alsa.refusal("default") == Health.BUSY:
            name = None
    elif wanted not in devices and (health := alsa.refusal(wanted)):
        raise MicrophoneError(health, describe(wanted, health))
    else:
        name = match_name(wanted, [*{**devices, **refused}])
    if name in devices:
        return devices[name]
    health = refused[name] if name else alsa.refusal(wanted or "default") or Health.MISSING
    raise MicrophoneError(health, describe(name or wanted, health))


class Microphone:
    """An open microphone that writes 16 kHz mono into `ring`. No name means the system's default."""

    def __init__(self, name: str | None, ring: Ring) -> None:
        self._ring = ring
        with ExitStack() as stack:
            audio = stack.enter_context(_portaudio())
            self.device = _find(audio, name)
            self.channels = min(self.device.channels, 2)
            with alsa.hushed():
                self._stream = self._open(audio)
            self._close = stack.pop_all().close

    def __str__(self) -> str:
        return f"{self.device.name!r} at {self.rate} Hz, {'mono' if self.channels == 1 else 'stereo'}"

    def _open(self, audio: Any) -> Any:
        # A card that offers 16 kHz filters for it. ALSA's plugins offer any rate, but may just interpolate.
        first = 16000 if CARD_NUMBER.search(self.device.name) else 48000
        for rate in dict.fromkeys((first, self.device.rate, 48000, 16000)):
            self.rate, self.meter, self._converter = rate, Meter(rate), Converter(rate, self.channels)
            try:
                return audio.open(
                    input=True,
                    input_device_index=self.device.index,
                    rate=rate,
                    channels=self.channels,
                    format=pyaudio.paFloat32,
                    frames_per_buffer=round(rate * BLOCK_SECONDS),
                    stream_callback=self._capture,
                )
            except OSError as error:
                if error.errno == pyaudio.paDeviceUnavailable:
                    raise MicrophoneError(Health.BUSY, describe(self.device.name, Health.BUSY)) from error
                cause = error.strerror
        raise MicrophoneError(Health.MISSING, f"the microphone {self.device.name!r} will not open: {cause}")

    def _capture(self, data: bytes, count: int, times: Mapping[str, float], flags: int) -> tuple[None, int]:
        frames = np.frombuffer(data, np.float32).reshape(count, self.channels)
        self.meter.add(frames)
        self._ring.write(self._converter.process(frames), bool(flags & pyaudio.paInputOverflow))
        return None, pyaudio.paContinue

    @property
    def is_active(self) -> bool:
        """False once PortAudio has given up on the device, as when it is unplugged."""
        return bool(self._stream.is_active())

    def close(self) -> None:
        """Aborts the stream. Stopping it would wait for the next block: a minute, if the device stalls."""
        self._close()
