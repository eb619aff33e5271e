"""Streams of held-out speech in noise, each with a grammar and what should be heard in it."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

import numpy as np

from earmark.event import RATE, Event
from earmark.grammar import Grammar, read_grammar
from earmark.grammar.tuning import Tuning
from earmark.phones import PHONES
from earmark.runtime import Model
from earmark.runtime.engine import Engine
from earmark.strictness.prediction import DEFAULT_FA_PER_HOUR
from earmark.words import ENGLISH
from earmark.words.english.lexicon import look_up
from earmark_tools.augment import waveform
from earmark_tools.augment.style import Talker
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.corpus import Speech
from earmark_tools.hmm.alignments import Alignments

BEFORE, AFTER = RATE, 3 * RATE // 2  # samples of noise round each clip
PAUSE_FRAMES = 12
SNRS_DB = (6, 12, 18, 24, 40)
ROOM_SHARE = 0.2
SENTENCES_A_GRAMMAR = 40
WORDS_A_GRAMMAR = 10
OTHER_VALUES = 6  # in a list, beside the one that is said
LEAST_VOCABULARY = 30
AS_SAID, SENTENCES, WORDS, TALK = "as said", "sentences", "words", "talk"  # the other trials are near misses

Words = tuple[str, ...]


@dataclass(frozen=True)
class SpokenPhrase:
    words: Words
    samples: np.ndarray


@dataclass(frozen=True)
class CommandStream:
    samples: np.ndarray
    starts: np.ndarray  # of each clip, in seconds
    texts: tuple[str, ...]

    @property
    def hours(self) -> float:
        return len(self.samples) / RATE / 3600


@dataclass(frozen=True)
class CommandTrial:
    name: str
    stream: CommandStream
    grammar: Grammar
    wanted: tuple[str, ...]  # for each clip, the text of its command, or "" if it should be refused

    def heard(
        self, model: Model, tuning: Tuning | None = None, fa_per_hour: float = DEFAULT_FA_PER_HOUR
    ) -> list[list[Event]]:
        """The commands in each clip. In talk, one that was really said is left out."""
        table = self.grammar.table(model.sections, tuning, fa_per_hour)
        engine = Engine(model, grammar=table, interpret=self.grammar.understand)
        found: list[list[Event]] = [[] for _ in self.wanted]
        for event in engine.process(self.stream.samples) + engine.flush():
            clip = np.searchsorted(self.stream.starts, event.end, "right") - 1
            if self.name != TALK or f" {event.text} " not in f" {self.stream.texts[clip]} ":
                found[clip].append(event)
        return found


def grammar_of(templates: Sequence[str], lists: Mapping[str, Sequence[str]] | None = None) -> Grammar:
    """Each template is an intent."""
    intents = {f"Said{i}": {"data": [{"sentences": [template]}]} for i, template in enumerate(templates)}
    values = {name: {"values": words} for name, words in (lists or {}).items()}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "trial.yaml")).write_text(json.dumps({"intents": intents, "lists": values}))
        return read_grammar(path)


class Vocabulary:
    """The longer words of some speech, to stand in for one another."""

    def __init__(self, words: set[str], rng: np.random.Generator) -> None:
        self.words, self._rng = sorted(word for word in words if len(word) > 3 and look_up(word)), rng
        self._counts = np.array([self._phone_counts(word) for word in self.words])

    @staticmethod
    def _phone_counts(word: str) -> np.ndarray:
        return np.bincount([PHONES.index(phone) for phone in look_up(word)[0]], minlength=len(PHONES))

    def _unlike(self, word: str) -> np.ndarray:
        """The words that differ in two phones or more, by index, the nearest first."""
        distances = np.abs(self._counts - self._phone_counts(word)).sum(axis=1)
        order = np.argsort(distances, kind="stable")
        return order[distances[order] >= 3]

    def others(self, word: str, count: int) -> list[str]:
        return [self.words[i] for i in self._rng.choice(self._unlike(word), count, replace=False)]

    def similar(self, word: str) -> str:
        near = (self.words[i] for i in self._unlike(word)[:20])
        return max(near, key=lambda other: SequenceMatcher(None, look_up(word)[0], look_up(other)[0]).ratio())


class TrialMaker:
    def __init__(self, speech: Speech, alignments: Alignments, surroundings: Surroundings, seed: int) -> None:
        self._rng, self._surroundings = np.random.default_rng(seed), surroundings
        self._talker = Talker(speech, alignments, held_out=True)
        self._spoken = [
            (utterance.words, index, aligned)
            for index in self._rng.permutation(self._talker.chosen)
            if (utterance := speech.utterances[index]).language == ENGLISH and (aligned := alignments[index])
        ]
        self._vocabulary = Vocabulary({word for words, _, _ in self._spoken for word in words}, self._rng)

    @property
    def has_enough(self) -> bool:
        return len(self._vocabulary.words) >= LEAST_VOCABULARY

    def _clip(self, words: Words, utterance: int, first: int, last: int) -> SpokenPhrase:
        return SpokenPhrase(
            words[first : last + 1], self._talker.cut(self._rng, utterance, first, last, False).samples
        )

    def stream(
        self, clips: Sequence[SpokenPhrase], snrs_db: Sequence[int] = SNRS_DB, padded: bool = True
    ) -> CommandStream:
        rng, parts = self._rng, []
        for clip in clips:
            said = np.pad(clip.samples, (BEFORE, AFTER) if padded else (0, RATE // 5))
            if rng.random() < ROOM_SHARE:
                said = waveform.in_room(rng, self._surroundings, said)
            speed = 2 ** rng.uniform(-0.7, 0)  # so that it is not a noise that the scorer has learnt
            noise = waveform.noise(rng, self._surroundings, self._talker, len(said))
            slowed = np.interp(speed * np.arange(len(said)), np.arange(len(said)), noise)
            parts.append(waveform.mixed(said, slowed, rng.choice(snrs_db)))
        starts = np.cumsum([0, *map(len, parts[:-1])]) / RATE
        return CommandStream(np.concatenate(parts), starts, tuple(" ".join(clip.words) for clip in clips))

    def phrases(self, count: int) -> list[SpokenPhrase]:
        """What is said from one pause to the next, where that is 3 to 10 listed words.

        People speak slowly to a machine, so these are the slower half of twice as many.
        """
        found: dict[Words, SpokenPhrase] = {}
        for words, utterance, aligned in self._spoken:
            pauses = (aligned.word < 0) & (np.diff(aligned.ends, prepend=0) >= PAUSE_FRAMES)
            edges = sorted({0, len(words), *(np.maximum.accumulate(aligned.word)[pauses] + 1).tolist()})
            for first, end in pairwise(edges):
                if 3 <= end - first <= 10 and all(map(look_up, words[first:end])) and len(found) < 2 * count:
                    found[words[first:end]] = self._clip(words, utterance, first, end - 1)
        clips = sorted(
            found.values(), key=lambda c: sum(len(look_up(w)[0]) for w in c.words) / len(c.samples)
        )
        return [clips[i] for i in self._rng.permutation(min(count, len(clips)))]

    def _with_choices(self, said: Sequence[Words], lacking: bool) -> Grammar:
        """Like an appliance's: the longer words are slots, and some words, said or not, are optional.

        If `lacking`, the list for each sentence's longest word lacks it.
        """
        templates: list[str] = []
        lists = {"size": ["some", "iced", "small", "a bit of"], "extra": ["milk", "cream"]}
        for words in said:
            parts, longest = list(words), max(words, key=len)
            for place, word in enumerate(words):
                if len(word) > 4 or word == longest:
                    own = [] if lacking and word == longest else [word, self._vocabulary.similar(word)]
                    name = f"list{len(lists)}"
                    lists[name] = list(dict.fromkeys([*own, *self._vocabulary.others(word, OTHER_VALUES)]))
                    parts[place] = f"{{{name}}}"
            optional = [place for place, word in enumerate(words) if len(word) > 4 and word != longest]
            for place in self._rng.permutation(optional)[:1].tolist():
                parts[place] = f"[{parts[place]}]"
            parts.insert(self._rng.integers(1, len(parts)), "[{size}]")
            templates.append(" ".join(parts) + " [with {extra}]" * (len(templates) % 2))
        return grammar_of(templates, lists)

    def _near_misses(self, words: Words) -> dict[str, Words]:
        longest = words.index(max(words, key=len))
        inner = 1 + words[1:-1].index(max(words[1:-1], key=len))
        other, similar = (
            self._vocabulary.others(words[longest], 1)[0],
            self._vocabulary.similar(words[longest]),
        )
        return {
            "words before": words[1 + (len(words[0]) < 4) :],
            "words after": words[: -1 - (len(words[-1]) < 4)],
            "word within": (*words[:inner], *words[inner + 1 :]),
            "word absent": (*words[:inner], self._vocabulary.others(words[inner], 1)[0], *words[inner:]),
            "other word": (*words[:longest], other, *words[longest + 1 :]),
            "similar word": (*words[:longest], similar, *words[longest + 1 :]),
        }

    def sentence_trials(self, count: int, near_misses: bool = True) -> Iterator[CommandTrial]:
        """Each phrase as it was said; among other choices; and against near misses."""
        phrases = self.phrases(count)
        for first in range(0, len(phrases), SENTENCES_A_GRAMMAR):
            clips = phrases[first : first + SENTENCES_A_GRAMMAR]
            stream, said = self.stream(clips), [clip.words for clip in clips]
            yield CommandTrial(AS_SAID, stream, grammar_of(stream.texts), stream.texts)
            yield CommandTrial(SENTENCES, stream, self._with_choices(said, lacking=False), stream.texts)
            if not near_misses:
                continue
            nothing, changed = ("",) * len(clips), list(map(self._near_misses, said))
            yield CommandTrial("unlisted value", stream, self._with_choices(said, lacking=True), nothing)
            for name in changed[0]:
                yield CommandTrial(
                    name, stream, grammar_of([" ".join(each[name]) for each in changed]), nothing
                )

    def _short_words(self) -> tuple[list[list[SpokenPhrase]], list[list[SpokenPhrase]]]:
        """Takes of each word of 2 to 4 phones: of those said alone, and of those drawn out before a pause."""
        takes: list[defaultdict[Words, list[SpokenPhrase]]] = [defaultdict(list), defaultdict(list)]
        for words, utterance, aligned in self._spoken:
            lengths = np.diff(aligned.ends, prepend=0)
            for index in aligned.word[(aligned.word >= 0) & np.append(aligned.word[1:] < 0, True)]:
                own, listed = aligned.word == index, look_up(words[index])
                if 2 <= own.sum() <= 4 and listed and (len(words) == 1 or lengths[own].sum() >= 35):
                    same = takes[len(words) > 1][listed[0]]
                    clip = self._clip(words, utterance, index, index) if len(same) < 40 else None
                    same += (
                        [SpokenPhrase(same[0].words if same else clip.words, clip.samples)] if clip else []
                    )
        return list(takes[0].values()), list(takes[1].values())

    def _drawn(self, takes: Sequence[list[SpokenPhrase]]) -> list[list[SpokenPhrase]]:
        return [[own[j] for j in self._rng.permutation(len(own))[:4]] for own in self._shuffled(takes)]

    def _shuffled(self, takes: Sequence[list[SpokenPhrase]]) -> list[list[SpokenPhrase]]:
        return [takes[i] for i in self._rng.permutation(len(takes))]

    def word_trials(self, grammars: int, near_misses: bool = True) -> Iterator[CommandTrial]:
        """Short words against grammars of ten of them. Those said alone are used first."""
        alone, closing = self._short_words()
        for _ in range(grammars):
            sounds = {look_up(own[0].words[0])[0]: own for own in self._drawn(closing)[: 4 * WORDS_A_GRAMMAR]}
            first = {look_up(own[0].words[0])[0]: own for own in self._drawn(alone)}
            drawn = [*first.values(), *(own for sound, own in sounds.items() if sound not in first)]
            listed, others = drawn[:WORDS_A_GRAMMAR], drawn[WORDS_A_GRAMMAR : 4 * WORDS_A_GRAMMAR]
            if others:
                grammar = grammar_of([own[0].words[0] for own in listed])
                stream = self.stream([clip for own in listed for clip in own], (20,))
                yield CommandTrial(WORDS, stream, grammar, stream.texts)
                if near_misses:
                    stream = self.stream([own[0] for own in others], (20,))
                    yield CommandTrial("other words", stream, grammar, ("",) * len(others))

    def talk_trial(self, hours: float, words: int) -> CommandTrial:
        """Running speech against one grammar of so many single words, which is the easiest kind to fire."""
        clips, samples = [], 0
        for said, utterance, _ in self._spoken:
            if len(said) > WORDS_A_GRAMMAR and samples < hours * 3600 * RATE:
                clips.append(self._clip(said, utterance, 0, len(said) - 1))
                samples += len(clips[-1].samples)
        clips = clips or [
            self._clip(said, utterance, 0, len(said) - 1) for said, utterance, _ in self._spoken[:50]
        ]
        short = [
            word for word in self._vocabulary.words if len(look_up(word)[0]) <= 5
        ] or self._vocabulary.words
        grammar = grammar_of(self._rng.permutation(short)[:words].tolist())
        return CommandTrial(TALK, self.stream(clips, padded=False), grammar, ("",) * len(clips))
