"""The rooms, loudspeakers and noises that speech is set in."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import oaconvolve

from earmark.audio.files import read_blocks
from earmark.errors import EarmarkError
from earmark.event import RATE
from earmark_tools.augment import synthetic
from earmark_tools.corpus.recording import AUDIO_SUFFIXES, walk
from earmark_tools.frontend import FRAME

MADE_ROOMS = 150
MADE_NOISES = 100
MADE_NOISE_S = 6.0
MAX_RECORDINGS = 1000  # of each kind; past that, a random choice


@dataclass(frozen=True)
class Surroundings:
    rooms: list[np.ndarray]  # impulse responses, recorded and simulated
    loudspeakers: list[np.ndarray]
    noises: list[np.ndarray]
    clatter: list[np.ndarray]

    def fingerprint(self) -> list[int]:
        """Changes with the recordings, so that what was trained among others is not taken up again."""
        return [zlib.crc32(x.tobytes()) for x in (*self.rooms[MADE_ROOMS:], *self.loudspeakers, *self.noises)]


def gather(corpora: list[Path], seed: int) -> Surroundings:
    """Reads the folders `rooms`, `loudspeakers` and `noise` of each corpus folder, and adds made ones."""
    rng = np.random.default_rng(seed)

    def recordings(name: str, shortest: int = 1) -> list[np.ndarray]:
        folders = [corpus / name for corpus in corpora if (corpus / name).is_dir()]
        files = [file for folder in folders for _, _, listed in walk(folder) for file in listed]
        files = [file for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
        chosen = (files[i] for i in rng.permutation(len(files))[:MAX_RECORDINGS])
        return [_read(file, shortest) for file in chosen]

    made_rooms = [synthetic.room(rng) for _ in range(MADE_ROOMS)]
    clatter = [
        oaconvolve(synthetic.clatter(rng, MADE_NOISE_S), made_rooms[i][: rng.choice([1, 4000, 8000])], "same")
        for i in range(MADE_NOISES)
    ]
    rooms = made_rooms + 3 * recordings("rooms")  # a recorded room is drawn as often as three made ones
    return Surroundings(rooms, recordings("loudspeakers"), recordings("noise", FRAME), clatter)


def _read(file: Path, shortest: int) -> np.ndarray:
    samples = np.concatenate(list(read_blocks(file)))
    if not samples.any():
        raise EarmarkError(f"{file}: it is silent")
    if len(samples) < shortest:
        raise EarmarkError(f"{file}: it must last {1000 * shortest // RATE} ms or more")
    return samples
