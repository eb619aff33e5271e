"""Audio from a pipe: WAV as arecord, sox and ffmpeg write it, or else raw 16 kHz mono S16_LE.

libsndfile decodes the samples but does not read the pipe: it would wait in C, deaf to Ctrl-C, and
would stop at the 2 GB that an endless recording claims as its length. Other formats need seeking,
so they are gathered into a file first.
"""

import io
import math
import os
import re
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soundfile

from earmark.errors import EarmarkError
from earmark.event import RATE

MAX_HEADER_BYTES = 1 << 20
READ_BYTES = 1 << 16
# Writers that cannot know their length claim this much or more (or nothing at all).
UNKNOWN_LENGTH = 0x7FFF_0000
SAMPLE_BYTES = {
    "PCM_U8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}
OTHER_FORMATS = re.compile(
    rb"fLaC|OggS|ID3|FORM|NIST|\.snd|dns\.|caff|RF64|RIFX|riff|\x1aE\xdf\xa3|....ftyp|#!AMR"
    rb"|2BIT|MATLAB| paf|fap |PVF1|Creative|ALawSoun|Extended",
    re.DOTALL,
)
MP3_FRAME = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
MP3_PROOF_BYTES = 4096  # hold three frames or more
MAX_GATHERED_BYTES, MAX_GATHERING_SECONDS = 256_000_000, 30


class CutShort(EarmarkError):
    """The audio ended early or is damaged. All that came before has been delivered."""


@dataclass(frozen=True)
class Layout:
    rate: int = RATE
    channels: int = 1
    subtype: str = "PCM_16"
    length: float = math.inf  # bytes
    padding: str | None = None  # see `padding_of`


def padding_of(header: bytes) -> str | None:
    """Where a WAV file with 24 bits in every 32 has its spare byte, which libsndfile gets wrong.

    `arecord -f S24_LE` pads at the "top". The extensible format asks for the "bottom", but not every
    writer obeys, so there the samples have the last word.
    """
    start = header.find(b"fmt ") + 8
    if not header.startswith(b"RIFF") or start < 8:
        return None
    tag, channels, frame_bytes, bits, valid_bits = struct.unpack(
        "<HH8xHH2xH", header[start : start + 20].ljust(20)
    )
    if frame_bytes == 4 * channels and bits == 24:
        return "top"
    return "bottom" if (tag, bits, valid_bits) == (0xFFFE, 32, 24) else None


def read_head(pipe: io.BufferedIOBase) -> tuple[bytes, bool]:
    """The first bytes, and whether they begin a format that has to be gathered."""
    head = pipe.read(12)
    if MP3_FRAME.match(head):  # or a raw sample that happens to look like one
        head += pipe.read(MP3_PROOF_BYTES)
        return head, head.count(head[:2]) >= 3
    return head, OTHER_FORMATS.match(head) is not None


def gather(pipe: io.BufferedIOBase, head: bytes, file: io.BufferedIOBase) -> None:
    """Copies the pipe into the file. A live stream would never be searched, so it is refused."""
    deadline, arrived = time.monotonic() + MAX_GATHERING_SECONDS, head
    while arrived:
        file.write(arrived)
        if file.tell() > MAX_GATHERED_BYTES or time.monotonic() > deadline:
            raise EarmarkError(
                f"a pipe in this format must end within {MAX_GATHERED_BYTES // 10**6} MB and "
                f"{MAX_GATHERING_SECONDS} s: send WAV, or name a file"
            )
        arrived = pipe.read1(READ_BYTES)
    file.flush()
    os.lseek(file.fileno(), 0, os.SEEK_SET)


def open_stream(pipe: io.BufferedIOBase, head: bytes) -> tuple[Layout, Iterator[np.ndarray]]:
    """The stream's layout, and its blocks as [frames, channels], each as soon as it arrives."""
    layout, head = (_read_wav_header(pipe, head), b"") if head.startswith(b"RIFF") else (Layout(), head)
    return layout, _blocks(pipe, layout, head)


def _read_wav_header(pipe: io.BufferedIOBase, head: bytes) -> Layout:
    form, taken = b"", len(head)
    while True:
        chunk = pipe.read(8)
        size = int.from_bytes(chunk[4:], "little")
        if chunk.startswith(b"data"):
            break
        taken += len(chunk) + size
        if len(chunk) < 8 or not chunk[:4].strip(b"\0") or taken > MAX_HEADER_BYTES:
            raise EarmarkError(f"its WAV header leads to no samples within {MAX_HEADER_BYTES:,} bytes")
        body = pipe.read(size + size % 2)
        if chunk.startswith(b"fmt "):
            form = chunk + body
    header = head + form + chunk
    with soundfile.SoundFile(io.BytesIO(header)) as wav:
        if wav.subtype not in SAMPLE_BYTES:
            raise EarmarkError("a pipe cannot take compressed WAV: name it as a file")
        length, padding = size if 0 < size < UNKNOWN_LENGTH else math.inf, padding_of(header)
        return Layout(wav.samplerate, wav.channels, "PCM_32" if padding else wav.subtype, length, padding)


def _is_padded_on_top(words: np.ndarray) -> bool:
    """Either the bottom byte is in use, or the top one is empty and the rest wraps round at zero."""
    wraps = len(words) > 1 and not (words >> 24).any() and np.abs(np.diff(words, axis=0)).max() > 1 << 23
    return bool(wraps or (words & 0xFF).any())


def _blocks(pipe: io.BufferedIOBase, layout: Layout, pending: bytes) -> Iterator[np.ndarray]:
    frame_bytes = layout.channels * SAMPLE_BYTES[layout.subtype]
    left, on_top = layout.length, layout.padding == "top"
    while left:
        arrived = pipe.read1(int(min(READ_BYTES, left)))
        if not arrived and len(pending) < frame_bytes:
            break
        left -= len(arrived)
        pending += arrived
        whole = len(pending) - len(pending) % frame_bytes
        raw, pending = io.BytesIO(pending[:whole]), pending[whole:]
        with soundfile.SoundFile(
            raw, "r", layout.rate, layout.channels, layout.subtype, "LITTLE", "RAW"
        ) as block:
            samples = block.read(dtype="int32" if layout.padding else "float32", always_2d=True)
        on_top = on_top or (layout.padding is not None and _is_padded_on_top(samples))
        yield samples << 8 if on_top else samples
    if 0 < left < math.inf:
        raise CutShort
