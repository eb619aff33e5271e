"""The last seconds of audio, in memory. It is the host's, outside the budget, and kept only when needed."""

from collections import deque

import numpy as np

from earmark.event import RATE

KEPT_SAMPLES = 20 * RATE


class History:
    def __init__(self) -> None:
        self._blocks: deque[np.ndarray] = deque()
        self._start = self._end = 0

    def add(self, samples: np.ndarray, end: int) -> None:
        """`end` is the position after these samples. What came before a gap is forgotten."""
        if end - len(samples) != self._end:
            self._blocks.clear()
            self._start = end - len(samples)
        self._blocks.append(samples.copy())
        self._end = end
        while end - self._start - len(self._blocks[0]) >= KEPT_SAMPLES:
            self._start += len(self._blocks.popleft())

    def since(self, position: int) -> np.ndarray:
        """The samples from `position` on, as far back as they are kept."""
        return np.concatenate([np.zeros(0, np.int16), *self._blocks])[max(0, position - self._start) :]
