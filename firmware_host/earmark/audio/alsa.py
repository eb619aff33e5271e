"""What PortAudio leaves out. It lists only devices that it could open, so a busy or forbidden
microphone looks the same as none; ALSA can tell them apart."""

import ctypes
import errno
import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from earmark.audio.health import Health

REFUSALS = {errno.EBUSY: Health.BUSY, errno.EACCES: Health.NO_PERMISSION, errno.EPERM: Health.NO_PERMISSION}
SND_PCM_STREAM_CAPTURE = SND_PCM_NONBLOCK = 1


@cache
def _nowhere() -> int:
    fopen = ctypes.CDLL(None).fopen
    fopen.restype = ctypes.c_void_p
    return fopen(os.fsencode(os.devnull), b"we")


@contextmanager
def hushed() -> Iterator[None]:
    """Drops what ALSA, JACK and PortAudio print while they probe devices.

    This repoints C's `stderr`, as glibc allows, and leaves descriptor 2 alone: other threads' messages
    and the actions that start meanwhile keep theirs.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    stream = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "stderr")
    usual, stream.value = stream.value, _nowhere()
    try:
        yield
    finally:
        stream.value = usual


def refused_cards(root: Path = Path("/")) -> dict[str, Health]:
    """The capture devices that the kernel knows and will not open, under PortAudio's names for them."""
    try:
        cards = (root / "proc/asound/cards").read_text(errors="replace")
        devices = (root / "proc/asound/pcm").read_text(errors="replace")
    except OSError:
        return {}
    names = {int(card): name for card, name in re.findall(r"(?m)^ ?(\d+) \[.*?\]: .*? - (.*)$", cards)}
    refused = {}
    for card, device, name in re.findall(r"(?m)^(\d+)-(\d+): .*? : (.*?) : .*capture \d+$", devices):
        card, device = int(card), int(device)
        try:
            os.close(os.open(root / f"dev/snd/pcmC{card}D{device}c", os.O_RDWR | os.O_NONBLOCK))
        except OSError as error:
            if error.errno in REFUSALS:
                refused[f"{_joined(names.get(card, ''), name)} (hw:{card},{device})"] = REFUSALS[error.errno]
    return refused


def _joined(card: str, device: str) -> str:
    """PortAudio leaves out a device's first words where its card's name has them too."""
    words = device.split()
    shared = max(count for count in range(len(words) + 1) if " ".join(["", *words[:count]]) in f" {card}")
    return f"{card}: {' '.join(words[shared:]).removeprefix('- ') or '-'}"


def refusal(name: str) -> Health | None:
    """Why a device defined in ALSA's configuration, such as `default`, will not open, if it says."""
    if platform.system() != "Linux" or not re.fullmatch(r"[\w-]+", name):
        return None
    alsa, pcm = ctypes.CDLL("libasound.so.2"), ctypes.c_void_p()
    with hushed():
        result = alsa.snd_pcm_open(ctypes.byref(pcm), name.encode(), SND_PCM_STREAM_CAPTURE, SND_PCM_NONBLOCK)
        if result == 0:
            alsa.snd_pcm_close(pcm)
    return REFUSALS.get(-result)
