"""A whole file through libsndfile, which trusts a header's length and stops there without a word.

So a file that it would misjudge is put to it in another way, and what it read is checked against the file.
"""

import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile

import numpy as np
import soundfile

from earmark.audio.stream import READ_BYTES, UNKNOWN_LENGTH, CutShort, Layout

BLOCK_SECONDS = 4
MAX_BLOCK_SAMPLES = 1 << 18
UNKNOWN_FRAMES = 2**63 - 1
MAX_LEADING_CHUNKS = 64
TRAILER_BYTES = 4096  # less than this after the stated end is padding
CAF_EMPTY = 4  # the length of a data chunk with no samples
MPEG_FRAME = re.compile(rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]")
MORE_MPEG = re.compile(rb"(?:TAG.{125})?(?:ID3|\xff[\xe2-\xff])", re.DOTALL)
WAV_SIZES = re.compile(r"^(?:RIFF|data) : (\d+)$", re.M)  # in the log
WAV_TRAILER = re.compile(rb"\0*\Z|\0?(?:ID3|TAG|(?!RIFF)[\w ]{4})")  # padding, a tag or a chunk
# libsndfile quietly reads what there is of a cut file, and notes the shortfall only in its log.
LOGGED_SIZES = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.M)
OGG_LAST_PAGE = re.compile(rb"OggS\0[\x04-\x07].{8}(?P<stream>.{4}).{8}(?P<segments>.)", re.DOTALL)
OGG_MAX_PAGE_BYTES = 65_307


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Stops soundfile from seeking after every read, which damages MP3 and slows Opus."""
        return False


def open_file(descriptor: int, stack: ExitStack) -> tuple[Layout, Iterator[np.ndarray]]:
    """The file's layout, and its blocks as [frames, channels]. They last until `stack` is closed."""
    is_cut = False
    if (start := _start_of_mpeg(descriptor)) is not None:
        descriptor = _through_a_pipe(descriptor, start, stack)
    elif os.pread(descriptor, 4, 0) == b"caff":
        descriptor, is_cut = _with_true_length(descriptor, stack)
    # libsndfile gets its own descriptor, since it closes the one that it fails to open.
    sound = stack.enter_context(_Sequential(os.dup(descriptor)))

    def blocks() -> Iterator[np.ndarray]:
        frames = 0
        for block in _decoded(sound):
            frames += len(block)
            yield block
        if is_cut or frames < sound.frames < UNKNOWN_FRAMES or _is_partly_read(sound, descriptor, frames):
            raise CutShort

    return Layout(sound.samplerate, sound.channels), blocks()


def _start_of_mpeg(descriptor: int) -> int | None:
    """Where MP3's frames begin, after any ID3 tags."""
    start = 0
    for _ in range(MAX_LEADING_CHUNKS):
        head = os.pread(descriptor, 10, start)
        if not head.startswith(b"ID3"):
            break
        start += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
    return start if MPEG_FRAME.match(head) else None


def _through_a_pipe(descriptor: int, start: int, stack: ExitStack) -> int:
    """An MP3 file may not state its length. libsndfile then guesses it from the first frame's bit rate,
    and stops there. It makes no guess about a pipe."""
    outlet, inlet = os.pipe()

    def feed(at: int) -> None:
        with suppress(OSError), open(inlet, "wb") as pipe:
            while part := os.pread(descriptor, READ_BYTES, at):
                at += pipe.write(part)

    feeder = threading.Thread(target=feed, args=(start,), daemon=True)
    feeder.start()
    stack.callback(feeder.join)
    stack.callback(os.close, outlet)
    return outlet


def _with_true_length(descriptor: int, stack: ExitStack) -> tuple[int, bool]:
    """A CAF file or a mended copy, and whether it is cut short.

    libsndfile refuses one whose samples are fewer than stated, or whose recorder never stated their length.
    """
    at = 8
    for _ in range(MAX_LEADING_CHUNKS):
        chunk = os.pread(descriptor, 12, at)
        stated, found = int.from_bytes(chunk[4:], signed=True), os.fstat(descriptor).st_size - at - 12
        if chunk.startswith(b"data") and found > CAF_EMPTY and not CAF_EMPTY < stated <= found:
            copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
            with open(descriptor, "rb", closefd=False) as original:
                shutil.copyfileobj(original, copy)
            copy.flush()
            os.pwrite(copy.fileno(), found.to_bytes(8), at + 4)
            os.lseek(copy.fileno(), 0, os.SEEK_SET)
            return copy.fileno(), stated > found
        if chunk.startswith(b"data") or not 0 <= stated < found:
            break
        at += 12 + stated
    return descriptor, False


def _decoded(sound: soundfile.SoundFile) -> Iterator[np.ndarray]:
    size = min(BLOCK_SECONDS * sound.samplerate, MAX_BLOCK_SAMPLES // sound.channels)
    while True:
        room = np.full((size, sound.channels), np.nan, np.float32)
        try:
            block = sound.read(size, out=room)
        except soundfile.LibsndfileError:
            yield room[~np.isnan(room[:, 0])]  # what it decoded before the damage
            raise CutShort from None
        if not len(block):
            return
        yield block


def _is_partly_read(sound: soundfile.SoundFile, descriptor: int, frames: int) -> bool:
    """Whether the file ends before its header says, or goes on after that, as when two were joined."""
    match sound.format:
        case "MP3":
            with open(descriptor, "rb", closefd=False) as pipe:
                rest = pipe.read(TRAILER_BYTES)
            return len(rest) == TRAILER_BYTES and MORE_MPEG.match(rest) is not None
        case "OGG":  # the log is no guide: it also speaks of an early end in whole files that are short
            return not _first_stream_ends_last(descriptor)
        case "NIST":  # libsndfile goes by the file's size alone; some writers count over all channels
            stated = re.search(rb"sample_count -i (\d{1,18})", os.pread(descriptor, 1024, 0))
            return stated is not None and frames * sound.channels < int(stated[1])
        case "WAV" | "WAVEX" if _outruns_its_header(sound, descriptor):
            return True
    sizes = LOGGED_SIZES.findall(sound.extra_info)
    return any(int(found) + 1 < int(stated) < UNKNOWN_LENGTH for stated, found in sizes)


def _outruns_its_header(sound: soundfile.SoundFile, descriptor: int) -> bool:
    """As when a recorder died between two updates of the length, or the length wrapped round at 4 GB."""
    stated = [int(size) for size in WAV_SIZES.findall(sound.extra_info)]
    if len(stated) != 2 or stated[0] < stated[1]:  # libsndfile heeds only the second
        return False
    rest = os.pread(descriptor, TRAILER_BYTES, 8 + stated[0])
    return len(rest) == TRAILER_BYTES and not WAV_TRAILER.match(rest)


def _first_stream_ends_last(descriptor: int) -> bool:
    """Of several Ogg streams in a row, libsndfile reads the first."""
    tail = os.pread(descriptor, OGG_MAX_PAGE_BYTES, max(os.fstat(descriptor).st_size - OGG_MAX_PAGE_BYTES, 0))
    last = None
    for page in OGG_LAST_PAGE.finditer(tail):
        body = page.end() + page["segments"][0]
        if body + sum(tail[page.end() : body]) <= len(tail):
            last = page["stream"]
    return last == os.pread(descriptor, 4, 14)
