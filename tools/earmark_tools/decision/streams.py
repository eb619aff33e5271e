"""Held-out speech as a scorer hears it: running on, or called out a phrase at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from earmark.event import RATE
from earmark.phones import PHONES
from earmark.runtime import Model, frame_costs
from earmark_tools.augment import waveform
from earmark_tools.augment.style import Talk, Talker, joined, pause
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.decision.phrases import Phrase
from earmark_tools.frontend import HOP
from earmark_tools.stages import progress

SCENE_FRAMES = 1000  # heard in one room and one noise
MOST_RUNNING_HOURS = 1.5  # it is heard twice
SENTENCE_WORDS = 4  # a corpus of lone words is not continuous speech
CALLS = 6  # of each phrase
SHORTEST_IN_CONTEST = 5  # phones; shorter words are mostly lost whatever the weights
DRAWN_OUT_SHARE = 0.75
# Calls and other speech are heard in the same conditions, or a hyperplane would learn to prefer noise.
QUIET_SHARE, ROOM_SHARE = 0.35, 0.35
TALKER_SHARE, TALKER_DB = 0.25, (10, 30)  # of scenes in which someone else talks, so much more quietly
QUIET_SNR_DB, NOISY_SNR_DB = (25, 70), (10, 20)  # between the loudest frames


class SpokenWord(NamedTuple):
    phones: bytes
    start: float  # in rows
    end: float


@dataclass(frozen=True)
class Stream:
    rows: np.ndarray
    phones: np.ndarray  # that were said, silences included
    ends: np.ndarray  # of each, in rows
    hours: float
    word_edges: frozenset[int] = frozenset()  # the numbers of phones, silences aside, said before each word

    @cached_property
    def _spoken(self) -> tuple[bytes, np.ndarray, np.ndarray]:
        """The phones without the silences, and the start and the end of each."""
        said = self.phones != 0
        return (
            self.phones[said].astype(np.uint8).tobytes(),
            np.append(0, self.ends[:-1])[said],
            self.ends[said],
        )

    @property
    def words(self) -> list[SpokenWord]:
        spoken, starts, ends = self._spoken
        return [SpokenWord(spoken[a:b], starts[a], ends[b - 1]) for a, b in pairwise(sorted(self.word_edges))]

    def occurrences(self, phrase: Phrase) -> np.ndarray:
        """[times, 2]: the rows between which the phrase's phones were said.

        A short one must be whole words: "go" in "ago" is a false alarm. A longer one within a word, as
        "computer" in "computers", is as good as said.
        """
        spoken, starts, ends = self._spoken
        pattern = b"|".join(re.escape(bytes(map(PHONES.index, phones))) for phones in phrase.pronunciations)
        spans = (match.span() for match in re.finditer(pattern, spoken))
        said = [(a, b) for a, b in spans if b - a >= SHORTEST_IN_CONTEST or {a, b} <= self.word_edges]
        return np.reshape([(starts[a], ends[b - 1]) for a, b in said], (-1, 2))


@dataclass(frozen=True)
class Call:
    """A phrase between two pauses."""

    words: Sequence[str]
    rows: np.ndarray


@dataclass(frozen=True)
class StreamMaker:
    model: Model
    talker: Talker
    surroundings: Surroundings

    def running(self, rng: np.random.Generator, most_hours: float = MOST_RUNNING_HOURS) -> Stream:
        """Whole sentences, each of them twice."""
        chosen = rng.permutation(self.talker.chosen)
        is_short = [len(self.talker.speech.utterances[i].words) < SENTENCE_WORDS for i in chosen]
        chosen = chosen if all(is_short) else chosen[np.logical_not(is_short)]
        hours = np.cumsum([self.talker.speech.utterances[i].length for i in chosen]) / RATE / 3600
        sources = [
            (i, 0, len(self.talker.speech.utterances[i].words)) for i in chosen[hours - hours[0] < most_hours]
        ]

        talks = (
            joined([self._cut(rng, source, False), pause(int(rng.integers(3, 30)))]) for source in 2 * sources
        )
        return replace(self._hear(rng, talks, "hearing sentences"), word_edges=self._word_edges(2 * sources))

    def alone(self, rng: np.random.Generator, phrases: Sequence[Phrase]) -> Stream:
        """Each phrase a few times, cut out of its sentence and set between pauses; and as many other words.

        Those are the last before a pause, and sound most like words said alone. Without them a hyperplane
        learns to take any slow syllable after a pause for the keyword.
        """
        sources = [phrase.source for _ in range(CALLS) for phrase in phrases if phrase.source]
        sources += [self.talker.closing_word(rng) for _ in sources]
        sources = [sources[i] for i in rng.permutation(len(sources))]
        talks = (
            joined(
                [
                    pause(int(rng.integers(15, 85))),
                    self._cut(rng, source, rng.random() < DRAWN_OUT_SHARE),
                    pause(25),
                ]
            )
            for source in sources
        )
        return replace(self._hear(rng, talks, "hearing phrases"), word_edges=self._word_edges(sources))

    def calls(self, rng: np.random.Generator, sources: Sequence[tuple[int, int, int]]) -> list[Call]:
        talks = [
            joined(
                [
                    pause(int(rng.integers(50, 85))),
                    self._cut(rng, source, rng.random() < DRAWN_OUT_SHARE),
                    pause(30),
                ]
            )
            for source in sources
        ]
        if not talks:
            return []
        stream = self._hear(rng, talks, "hearing calls")
        ends = stream.ends[np.cumsum([len(talk.phones) for talk in talks]) - 1].astype(int)
        return [
            Call(self.talker.speech.utterances[index].words[first : last + 1], rows)
            for (index, first, last), rows in zip(sources, np.split(stream.rows, ends[:-1]), strict=True)
        ]

    def _word_edges(self, sources: Iterable[tuple[int, int, int]]) -> frozenset[int]:
        lengths = [0]
        for index, first, last in sources:
            aligned = self.talker.alignments[index]
            assert aligned is not None
            spoken = aligned.word[(aligned.word >= 0) & (aligned.phones != 0)]
            lengths += np.bincount(spoken)[first : last + 1].tolist()
        return frozenset(accumulate(lengths))

    def _cut(self, rng: np.random.Generator, source: tuple[int, int, int], drawn_out: bool) -> Talk:
        talk = self.talker.cut(rng, *source, drawn_out)
        if not drawn_out:
            return replace(talk, stretched=talk.frames)
        samples = waveform.rendered(talk)
        frames = np.diff(np.floor(np.cumsum(talk.stretched)).astype(int), prepend=0)
        return Talk(np.resize(samples, frames.sum() * HOP), talk.phones, frames, frames)

    def _hear(self, rng: np.random.Generator, talks: Iterable[Talk], name: str) -> Stream:
        rows, phones, ends, count = [], [], [], 0
        for talk in progress(_scenes(talks), name, "scene"):
            samples, quiet = talk.samples, rng.random() < QUIET_SHARE
            if not quiet and rng.random() < ROOM_SHARE:
                samples = waveform.in_room(rng, self.surroundings, samples)
            if self.model.has_levels and rng.random() < TALKER_SHARE:  # only levels tell two voices apart
                samples = waveform.talked_over(
                    rng, self.surroundings, self.talker, samples, rng.uniform(*TALKER_DB)
                )
            noise = waveform.noise(rng, self.surroundings, self.talker, len(samples))
            snr_db = rng.uniform(*QUIET_SNR_DB if quiet else NOISY_SNR_DB)
            rows.append(frame_costs(self.model, waveform.mixed(samples, noise, snr_db)))
            phones.append(talk.phones)
            ends.append(count + np.cumsum(talk.frames) / self.model.step_frames)
            count += len(rows[-1])
        hours = count * self.model.step_seconds / 3600
        return Stream(np.concatenate(rows), np.concatenate(phones), np.concatenate(ends), hours)


def _scenes(talks: Iterable[Talk]) -> Iterator[Talk]:
    parts: list[Talk] = []
    for talk in talks:
        if sum(part.frames.sum() for part in parts) >= SCENE_FRAMES:
            yield joined(parts)
            parts = []
        parts.append(talk)
    yield joined(parts)
