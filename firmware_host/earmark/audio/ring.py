"""The fixed ring between the sound card's thread and the listening loop."""

import threading

import numpy as np
from numpy.typing import NDArray


class Ring:
    """16-bit samples from one writer to one reader. The writer never waits: what does not fit is lost.

    With `in_pairs`, each sample has the reference's beside it, which `size_bytes` does not count.
    """

    def __init__(self, size_bytes: int, in_pairs: bool = False) -> None:
        self._samples = np.zeros((size_bytes // 2, 2) if in_pairs else size_bytes // 2, np.int16)
        self._read = self._written = 0
        self._full = False
        self._changed = threading.Condition()
        self.overruns = 0

    @property
    def size_bytes(self) -> int:
        return 2 * len(self._samples)

    def resize(self, size_bytes: int) -> None:
        """Keeps the unread samples, as far as they fit."""
        with self._changed:
            unread = np.roll(self._samples, -(self._read % len(self._samples)), axis=0)[
                : self._written - self._read
            ]
            self._samples = np.zeros((size_bytes // 2, *unread.shape[1:]), np.int16)
            self._read = self._written = 0
            self.write(unread)

    def write(self, samples: NDArray[np.int16], after_gap: bool = False) -> None:
        """Losses in a row are one overrun. `after_gap` says that the sound card itself lost audio."""
        with self._changed:
            taken = samples[: len(self._samples) - (self._written - self._read)]
            at = self._written % len(self._samples)
            first = min(len(taken), len(self._samples) - at)
            self._samples[at : at + first] = taken[:first]
            self._samples[: len(taken) - first] = taken[first:]
            self._written += len(taken)
            full = len(taken) < len(samples)
            self.overruns += after_gap or (full and not self._full)
            self._full = full
            self._changed.notify()

    def read(self, count: int, timeout: float) -> NDArray[np.int16]:
        """Up to `count` of the oldest samples, as soon as there are any; none if `timeout` seconds pass."""
        with self._changed:
            self._changed.wait_for(lambda: self._written > self._read, timeout)
            at = self._read % len(self._samples)
            samples = self._samples[at : at + min(count, self._written - self._read)].copy()
            self._read += len(samples)
            return samples
