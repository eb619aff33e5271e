"""Work that may be slow, done in order on a thread of its own so that listening never waits for it."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from earmark.errors import EarmarkError

log = logging.getLogger(__name__)


class Worker:
    """When `limit` jobs are waiting, the oldest is dropped, so that the last word spoken still stands.

    A job that raises EarmarkError is logged and counted in `failed`. Any other exception is kept in
    `crash`, for the owner to raise.
    """

    def __init__(self, name: str, limit: int) -> None:
        self.failed = 0
        self.dropped = 0
        self.crash: Exception | None = None
        self._name, self._limit = name, limit
        self._jobs: deque[Callable[[], object]] = deque()
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    def put(self, job: Callable[[], object]) -> None:
        with self._changed:
            if not self._thread.ident:
                self._thread.start()
            if len(self._jobs) >= self._limit:
                self._jobs.popleft()
                self.dropped += 1
                if self.dropped.bit_count() == 1:
                    log.warning("%s: too many are waiting; %d dropped so far", self._name, self.dropped)
            self._jobs.append(job)
            self._changed.notify_all()

    def catch_up(self) -> None:
        """Waits until half of the places are free."""
        if len(self._jobs) > self._limit // 2:
            with self._changed:
                self._changed.wait_for(lambda: len(self._jobs) <= self._limit // 2)

    def close(self) -> None:
        """Finishes the jobs that are waiting."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self._thread.ident:
            self._thread.join()

    def drop_waiting(self) -> None:
        with self._changed:
            if self._jobs:
                log.warning("%s: %d still waiting, and dropped", self._name, len(self._jobs))
            self.dropped += len(self._jobs)
            self._jobs.clear()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._closed)
                if not self._jobs:
                    return
                job = self._jobs.popleft()
                self._changed.notify_all()
            try:
                job()
            except EarmarkError as error:
                self.failed += 1
                log.warning("%s", error)
            except Exception as error:
                self.crash = error
