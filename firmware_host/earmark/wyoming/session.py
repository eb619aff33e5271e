"""What one Wyoming client is answered, message by message."""

from collections.abc import Iterator
from importlib.metadata import version

import numpy as np
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event as Message
from wyoming.info import Attribution, Describe, Info, WakeModel, WakeProgram
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from earmark import EarmarkError, Event, Spotter
from earmark.audio.convert import HIGHEST_RATE, LOWEST_RATE, Converter

WIDTHS = (2, 3, 4)  # bytes a sample; the protocol does not say whether 8-bit samples are signed
MAX_CHANNELS = 32


class Offer:
    """The wake words that every client may choose from."""

    def __init__(self, spotter: Spotter) -> None:
        self.spotter = spotter
        self.texts = [keyword.text for keyword in spotter.keywords]
        maker, release = Attribution(name="Earmark", url=""), version("earmark")
        models = [
            WakeModel(text, maker, True, description=text, version=release, languages=["en"], phrase=text)
            for text in self.texts
        ]
        program = WakeProgram("earmark", maker, True, "Typed wake words", release, models)
        self.info = Info(wake=[program]).event()


class Pcm:
    """Turns chunks of one format into the runtime's samples. A chunk may end within a frame."""

    def __init__(self, rate: int, width: int, channels: int) -> None:
        self.format = rate, width, channels
        if any(type(number) is not int for number in self.format):
            raise EarmarkError("the audio's rate, width and channels must be whole numbers")
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise EarmarkError(f"the sample rate must be from {LOWEST_RATE:,} to {HIGHEST_RATE:,} Hz")
        if width not in WIDTHS or not 1 <= channels <= MAX_CHANNELS:
            raise EarmarkError(f"audio must have samples of 2 to 4 bytes, in 1 to {MAX_CHANNELS} channels")
        self.converter = Converter(rate, channels)
        self._rest = b""

    def blocks(self, audio: bytes) -> Iterator[np.ndarray]:
        """A second at a time: a chunk at a low rate is many times larger once it is converted."""
        rate, width, channels = self.format
        audio = self._rest + audio
        whole = len(audio) - len(audio) % (width * channels)
        self._rest = audio[whole:]
        widened = np.zeros((whole // width, 4), np.uint8)
        widened[:, -width:] = np.frombuffer(audio, np.uint8, whole).reshape(-1, width)
        frames = widened.view("<i4").reshape(-1, channels)
        return (self.converter.process(frames[at : at + rate]) for at in range(0, len(frames), rate))


class Session:
    """One client's state. Its choice of wake words lasts until its next `detect`."""

    def __init__(self, offer: Offer) -> None:
        self._offer = offer
        self._spotter = offer.spotter.copy()
        self._names = {text: text for text in offer.texts}
        self._restart()

    def answer(self, message: Message) -> list[Message]:
        """The replies to a message. Kinds that are meant for other services get none."""
        if AudioChunk.is_type(message.type):
            return self._hear(message)
        if Describe.is_type(message.type):
            return [self._offer.info]
        if Ping.is_type(message.type):
            return [Pong(Ping.from_event(message).text).event()]
        if AudioStop.is_type(message.type):
            return self._stop()
        if AudioStart.is_type(message.type):
            self._restart()
        elif Detect.is_type(message.type):
            self._choose(Detect.from_event(message).names or self._offer.texts)
        return []

    def _restart(self) -> None:
        self._spotter.reset()
        self._pcm: Pcm | None = None
        self._timestamp: int | None = None
        self._detected = False

    def _choose(self, names: list[str]) -> None:
        """Home Assistant ignores a detection unless it bears the very name that it asked for."""
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise EarmarkError("the names in `detect` must be a list of strings")
        self._names = {self._spotter.keyword_named(name): name for name in names}
        for text in self._offer.texts:
            self._spotter.set_live(text, text in self._names)

    def _hear(self, message: Message) -> list[Message]:
        try:
            chunk = AudioChunk.from_event(message)
        except KeyError as error:
            raise EarmarkError(f"an audio chunk does not give its {error}") from None
        if not self._pcm or self._pcm.format != (chunk.rate, chunk.width, chunk.channels):
            self._pcm = Pcm(chunk.rate, chunk.width, chunk.channels)
        self._timestamp = chunk.timestamp if isinstance(chunk.timestamp, int) else None
        blocks = self._pcm.blocks(chunk.audio)
        return self._detections([event for block in blocks for event in self._spotter.process(block)])

    def _stop(self) -> list[Message]:
        events = self._spotter.process(self._pcm.converter.flush()) if self._pcm else []
        replies = self._detections(events + self._spotter.flush())
        if not self._detected:
            replies.append(NotDetected().event())
        self._restart()
        return replies

    def _detections(self, events: list[Event]) -> list[Message]:
        """Each has its chunk's timestamp or, if chunks have none, the milliseconds into the stream."""
        replies = [
            Detection(
                self._names[event.keyword],
                round(1000 * event.emitted) if self._timestamp is None else self._timestamp,
            ).event()
            for event in events
            if event.kind == "keyword" and event.keyword in self._names
        ]
        self._detected |= bool(replies)
        return replies
