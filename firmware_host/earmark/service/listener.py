"""A spotter under a config: its budget, its live keywords and its clock."""

import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from earmark import Event, Spotter
from earmark.audio.sources import Source
from earmark.budget import KB, MIN_RING_BYTES
from earmark.errors import EarmarkError
from earmark.service.config import Config
from earmark.service.conversation import Conversation
from earmark.service.feedback import Room
from earmark.service.outputs import Outputs
from earmark.spotter import DEFAULT_WINDOW
from earmark.strictness.strength import cautions

STEP_SAMPLES = 480

log = logging.getLogger(__name__)


def fitted_spotter(config: Config) -> tuple[Spotter, int]:
    """The config's spotter, and the bytes that it leaves of the budget for the audio ring."""
    spotter = Spotter(
        [rule.keyword for rule in config.rules],
        model=config.model,
        fa_per_hour=config.fa_per_hour,
        anywhere=config.anywhere,
        grammar=config.commands.grammar if config.commands else None,
        near_margin=config.recordings.near_margin if config.recordings else 0.0,
        wake=[rule.keyword.text for rule in config.rules if rule.wake],
        window=config.commands.seconds if config.commands else DEFAULT_WINDOW,
        budget_kb=config.budget_kb,
    )
    ring_bytes = int(config.budget_kb * KB) - spotter.memory_bytes
    if ring_bytes < MIN_RING_BYTES:
        needed = -(-(spotter.memory_bytes + MIN_RING_BYTES) // KB)
        setting = f"budget_kb in {config.file}" if config.file else "--budget-kb"
        smaller = "" if config.model == "tiny" else " use the model tiny,"
        raise EarmarkError(
            f"this needs {needed} kB with the smallest ring, and the budget is {config.budget_kb:g}: "
            f"listen for less,{smaller} or raise {setting}"
        )
    strictness = spotter.model.strictness(config.anywhere)
    for caution in cautions(strictness, spotter.pronounced, config.fa_per_hour):
        log.warning(caution)
    return spotter, ring_bytes


class Listener:
    """Give it at most `rest_of_step` samples at a time, and its events can be answered at the same places
    however the audio is cut."""

    def __init__(self, config: Config, source: Source, outputs: Outputs) -> None:
        self.config = config
        self.rules = {rule.keyword.text: rule for rule in config.rules}
        self.spotter, self.ring_bytes = fitted_spotter(config)
        self.set_live([rule.keyword.text for rule in config.rules if rule.live])
        self._room = Room(source, outputs)
        self._conversation = Conversation(config, self.spotter, self._room)

    @property
    def position(self) -> int:
        """In samples since the service started."""
        return self._room.origin + self.spotter.position

    @property
    def rest_of_step(self) -> int:
        return STEP_SAMPLES - self.spotter.position % STEP_SAMPLES

    @property
    def speech_end(self) -> int:
        return self._room.origin + self.spotter.speech_end

    def succeed(self, old: "Listener") -> None:
        """Takes over the clock, the pause, and each keyword's state unless the config has changed it."""
        self._room.origin = old.position
        self.spotter.paused = old.spotter.paused
        was_live = set(old.spotter.live)
        for text, rule in self.rules.items():
            if text in old.rules and old.rules[text].live == rule.live:
                self.spotter.set_live(text, text in was_live)

    def set_live(self, names: Collection[str]) -> None:
        """Makes these keywords live and no others. An unknown name changes nothing."""
        live = {self.spotter.keyword_named(name) for name in names}
        for text in self.rules:
            self.spotter.set_live(text, text in live)

    def process(self, samples: np.ndarray) -> list[Event]:
        return list(map(self._dated, self._conversation.process(samples)))

    def flush(self) -> list[Event]:
        """Ends the stream, and with it any open window."""
        return list(map(self._dated, self._conversation.flush()))

    def talk(self) -> list[Event]:
        return list(map(self._dated, self._conversation.talk()))

    def hang_up(self) -> list[Event]:
        return list(map(self._dated, self._conversation.hang_up()))

    def _dated(self, event: Event) -> Event:
        return replace(
            event,
            start_sample=self._room.origin + event.start_sample,
            end_sample=self._room.origin + event.end_sample,
            emitted_sample=self._room.origin + event.emitted_sample,
        )
