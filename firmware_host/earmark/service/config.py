"""What a service listens for and what it does then. docs/service.md describes each setting."""

import os
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from earmark.audio.wiring import Wiring
from earmark.budget import DEFAULT_BUDGET_KB
from earmark.grammar import Grammar
from earmark.service.sounds import Sound
from earmark.strictness.prediction import DEFAULT_FA_PER_HOUR
from earmark.words import Keyword

WINDOW_EVENTS = ("woken", "timed_out", "not_understood")
QUESTION_EVENTS = ("confirming", "declined")
YES, NO = "yes", "no"  # the intents of `Commands.answers`

Program = tuple[str, ...]  # a program and its arguments; empty for none


def search_path() -> str:
    """Where programs are looked for. `earmark` is found even if its environment was never activated."""
    return os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])


def shell(line: str) -> Program:
    return ("/bin/sh", "-c", line)


@dataclass(frozen=True)
class Rule:
    """A keyword, and what follows when it is heard."""

    keyword: Keyword
    run: Program = ()
    hand_over: Program = ()
    wake: bool = False
    live: bool = True


@dataclass(frozen=True)
class Commands:
    """A grammar. It is always open unless some rule wakes it, or it is for push-to-talk."""

    grammar: Grammar
    seconds: float = 5.0
    run: Program = ()
    intents: Mapping[str, Program] = field(default_factory=dict)
    window_events: Mapping[str, Program] = field(default_factory=dict)
    push_to_talk: bool = False
    follow_up: float = 0.0  # seconds
    replies: Mapping[str, Sound | None] = field(
        default_factory=dict
    )  # by intent, in place of `Sounds.success`
    questions: Mapping[str, Sound] = field(default_factory=dict)  # of the intents that need a yes
    answers: Grammar | None = None


@dataclass(frozen=True)
class Sounds:
    woken: Sound | None = None
    success: Sound | None = None
    refusal: Sound | None = None
    timed_out: Sound | None = None
    player: Program = ("aplay", "-q")


@dataclass(frozen=True)
class HandOver:
    wait_seconds: float = 5.0
    pause_seconds: float = 1.0
    max_seconds: float = 60.0
    run_seconds: float = 60.0


@dataclass(frozen=True)
class Mqtt:
    host: str
    port: int = 1883
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    topic: str = "earmark"
    id: str | None = None
    name: str | None = None
    discovery: bool = True
    discovery_prefix: str = "homeassistant"
    late_seconds: float = 5.0


@dataclass(frozen=True)
class Recordings:
    folder: Path
    max_mb: float = 50.0
    near_margin: float = 2.0


@dataclass(frozen=True)
class Config:
    rules: tuple[Rule, ...] = ()
    commands: Commands | None = None
    model: str | Path = "standard"
    fa_per_hour: float = DEFAULT_FA_PER_HOUR
    anywhere: bool = False
    device: str | None = None
    budget_kb: float = DEFAULT_BUDGET_KB
    run: Program = ()
    run_seconds: float = 10.0
    hand_over: HandOver = field(default_factory=HandOver)
    mqtt: Mqtt | None = None
    recordings: Recordings | None = None
    file: Path | None = None  # what a reload reads
    channel: int | None = None
    reference_channel: int | None = None
    reference_device: str | None = None
    sounds: Sounds = field(default_factory=Sounds)

    @property
    def has_window(self) -> bool:
        """Whether there are commands that must be opened."""
        return bool(self.commands and (self.commands.push_to_talk or any(rule.wake for rule in self.rules)))

    def wakes(self, keyword: str | None) -> bool:
        """Whether more speech is expected after it."""
        return any(rule.keyword.text == keyword and (rule.wake or rule.hand_over) for rule in self.rules)

    @property
    def all_sounds(self) -> list[Sound]:
        sounds = [self.sounds.woken, self.sounds.success, self.sounds.refusal, self.sounds.timed_out]
        sounds += (
            [*self.commands.replies.values(), *self.commands.questions.values()] if self.commands else []
        )
        return [sound for sound in sounds if sound]

    @property
    def wiring(self) -> Wiring:
        return Wiring(self.device, self.channel, self.reference_channel, self.reference_device)

    @property
    def event_types(self) -> tuple[str, ...]:
        """Every name that an event can have: see `events.event_type`."""
        names = [rule.keyword.text for rule in self.rules]
        names += self.commands.grammar.intents if self.commands else ()
        names += WINDOW_EVENTS if self.has_window else ()
        names += QUESTION_EVENTS if self.commands and self.commands.questions else ()
        return tuple(dict.fromkeys(names))
