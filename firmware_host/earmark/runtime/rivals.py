"""What a keyword must not be taken for: the rivals of edge/src/keywords/5_verify.h, and their margins."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from difflib import SequenceMatcher
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from earmark.errors import EarmarkError
from earmark.phones import SILENCE, Pronunciation
from earmark.runtime.constants import MAX_RIVALS
from earmark.runtime.model import Model
from earmark.runtime.pronounced import Pronounced
from earmark.strictness.prediction import DEFAULT_FA_PER_HOUR
from earmark.words import ENGLISH, Language
from earmark.words.language import CACHED_WORDS, LanguageUnavailable

TAG = "WORD"
FILLER = "*"  # in place of a phone: any sounds, or none
INNER_PHONES = 0.75  # a word between two others is said less clearly, and is allowed as if so much longer
RELATIVE_PHONES = 1.0  # the size of a word that is like the keyword's
GUESSED_ALLOWANCE = 1.5  # times the margin, for a word whose phones are guessed, or only near its language's
SHORTEST_STEM = 3  # letters


class Kind(IntEnum):
    OTHER = 0  # any other sounds in a word's place, or a word that is like it
    ABSENT = 1  # the phrase without its first word or its last, or a word without its prefix
    CONTRARY = 2  # a word's opposite, or the word with a prefix
    NEGATION = 3  # a negation before the phrase
    BETWEEN = 4  # any sounds between two words


@dataclass(frozen=True)
class RivalWeights:
    """How rivals of one kind are heard. Costs are in nats."""

    lead_seconds: float
    frame_weight: float
    phone_cost: float
    step_cost: float
    onset_cost: float
    margin: float  # for each unit of a rival's size

    @property
    def filler_costs(self) -> tuple[float, ...]:
        return self.phone_cost, self.step_cost, self.onset_cost


class Rival(NamedTuple):
    """The phrase with `replaced` of its phones and gaps, from `first` on, giving way to `phones`."""

    kind: Kind
    first: int
    replaced: int
    phones: Pronunciation
    size: float
    word: str  # that it puts in doubt
    instead: str = ""  # what it says, if that is words


def rules_section(rules: Sequence[RivalWeights]) -> dict[str, bytes]:
    """WORD, which only the host reads: a RivalWeights for each Kind, as float32."""
    return {TAG: np.array([astuple(rule) for rule in rules], "<f4").tobytes()}


def read_rules(sections: Mapping[str, bytes]) -> list[RivalWeights]:
    """None for a model that was calibrated without the word test."""
    if TAG not in sections:
        return []
    if len(sections[TAG]) == 4 * len(Kind) * len(RivalWeights.__annotations__):
        numbers = np.frombuffer(sections[TAG], "<f4").reshape(len(Kind), -1)
        if np.all(np.abs(numbers) < 1e3):
            return [RivalWeights(*row) for row in numbers.tolist()]
    raise EarmarkError("the table is damaged: it cannot test words")


def leniency(fa_per_hour: float) -> float:
    """Nats on every margin: to allow more false alarms is to raise the keyword's prior odds as much."""
    return max(math.log(fa_per_hour / DEFAULT_FA_PER_HOUR), 0)


def rivals_of(model: Model, keyword: Pronounced, spaced: Pronunciation, anywhere: bool) -> list[Rival]:
    """Those of one of `keyword.spaced()`. A search of running speech wants a negated phrase too."""
    if TAG not in model.sections:
        return []
    language, words = keyword.language, _words(keyword, spaced)
    rivals = [] if anywhere else list(_negations(language))
    for i, (word, first, last) in enumerate(words):
        count, is_inner = last - first, 0 < i < len(words) - 1
        if len(words) > 1:
            allowance = GUESSED_ALLOWANCE if language != ENGLISH or _is_guessed(language, word) else 1
            size = max(count, 2) + INNER_PHONES * is_inner
            rivals.append(Rival(Kind.OTHER, first, count, (FILLER,), allowance * size, word))
            if not is_inner:
                rivals.append(Rival(Kind.ABSENT, first, count, (), allowance * (size - 1), word))
            if i:  # in place of the gap, if there is one
                gap = words[i - 1][2]
                rivals.append(Rival(Kind.BETWEEN, gap, first - gap, (FILLER,), allowance, word))
        with suppress(LanguageUnavailable):
            rivals += [
                Rival(kind, first, count, phones, max(count - len(phones) - 1, 1), word, text)
                for kind, text, phones in _contraries(language, word, spaced[first:last])
            ]
            rivals += [
                Rival(Kind.OTHER, first, count, phones, RELATIVE_PHONES, word, text)
                for phones, text in _relatives(language, word, spaced[first:last], len(words) > 1).items()
            ]
    known = {*model.phones, FILLER}
    return sorted(rival for rival in rivals if known.issuperset(rival.phones))[:MAX_RIVALS]


@lru_cache(maxsize=CACHED_WORDS)
def _is_guessed(language: Language, word: str) -> bool:
    return language.is_guessed(word)


@lru_cache
def _negations(language: Language) -> list[Rival]:
    texts = map(" ".join, language.negations)
    with suppress(LanguageUnavailable):  # a keyword that gives its own phones needs nothing of its language
        ways = {phones: text for text in texts for phones in language.pronounce(text)}
        return [Rival(Kind.NEGATION, 0, 0, (*phones, SILENCE), 1, "", text) for phones, text in ways.items()]
    return []


@lru_cache(maxsize=CACHED_WORDS)
def _contraries(language: Language, word: str, own: Pronunciation) -> list[tuple[Kind, str, Pronunciation]]:
    """The word without its prefix, with one, and its opposite; none for a pronunciation of the user's own."""
    if word not in language.opposites and (not language.prefixes or _is_guessed(language, word)):
        return []
    if own not in (usual := language.word_pronunciations(word)):
        return []
    stems = [word[len(prefix) :] for prefix in language.prefixes if word.startswith(prefix)]
    stems = [stem for stem in stems if len(stem) >= SHORTEST_STEM and not language.is_guessed(stem)]
    bare = {
        p: stem for stem in stems for p in language.word_pronunciations(stem) if own[-len(p) :] == p != own
    }
    derived = [prefix + word for prefix in language.prefixes if len(word) >= SHORTEST_STEM]
    texts = [text for text in derived if not language.is_guessed(text)]
    texts += {language.opposites.get(word, word)} - {word, *bare.values()}
    others = {
        phones: text
        for text in texts
        for listed in language.word_pronunciations(text)
        for phones in (listed, *language.accented(listed))
        if phones not in usual
    }
    found = (Kind.ABSENT, bare), (Kind.CONTRARY, others)
    return [(kind, text, phones) for kind, ways in found for phones, text in ways.items()]


@lru_cache(maxsize=CACHED_WORDS)
def _relatives(
    language: Language, word: str, own: Pronunciation, in_phrase: bool
) -> dict[Pronunciation, str]:
    """The listed words that have its stem and another ending, and in a phrase those that are alike.

    None for a pronunciation of the user's own.
    """
    stems = [word.removesuffix(end) for end in language.endings if word[SHORTEST_STEM:].endswith(end)]
    texts = [stem + end for stem in stems for end in language.endings if not language.is_guessed(stem + end)]
    texts += language.alike(word) if in_phrase else ()
    if not texts or _is_guessed(language, word) or own not in (usual := language.word_pronunciations(word)):
        return {}
    return {p: text for text in texts for p in language.word_pronunciations(text) if p not in usual}


def _words(keyword: Pronounced, spaced: Pronunciation) -> list[tuple[str, int, int]]:
    """Each word, and where its phones begin and end."""
    language, given = keyword.language, keyword.keyword
    if SILENCE in spaced:
        gaps = [-1, *(i for i, phone in enumerate(spaced) if phone == SILENCE), len(spaced)]
        words = language.split_words(given.text)
        if len(words) == len(gaps) - 1:
            return [(word, a + 1, b) for word, (a, b) in zip(words, pairwise(gaps), strict=True)]
    layouts = (_matched(language, text, spaced) for text in (*given.say, given.text))
    return max(layouts, key=lambda layout: layout[0])[1]


def _matched(
    language: Language, text: str, phones: Pronunciation
) -> tuple[float, list[tuple[str, int, int]]]:
    """How like the text a pronunciation is, and its words, as far as their edges can be told in it."""
    try:
        words = language.split_words(text)
        for word in words:
            language.check_word(word)
        if len(words) == 1:
            return float(phones in language.word_pronunciations(words[0])), [(words[0], 0, len(phones))]
        usual = [language.word_pronunciations(word)[0] for word in words]
    except EarmarkError:
        words, usual = [], []
    matcher = SequenceMatcher(None, sum(usual, ()), phones, autojunk=False)

    def edges() -> Iterator[tuple[int, int]]:
        yield (reached := 0), 0
        for i, edge in enumerate(accumulate(map(len, usual[:-1])), 1):
            places = (b + edge - a for a, b, size in matcher.get_matching_blocks() if a <= edge <= a + size)
            if reached < (place := next(places, 0)) < len(phones):
                yield i, (reached := place)
        yield len(words), len(phones)

    return matcher.ratio(), [(" ".join(words[i:j]), a, b) for (i, a), (j, b) in pairwise(edges())]


def objection(rival: Rival) -> str:
    """What is wrong with a phrase that this rival beats."""
    if rival.kind == Kind.NEGATION:
        return f'"{rival.instead}" was heard before it'
    if rival.kind == Kind.BETWEEN:
        return f'a further word was heard before "{rival.word}"'
    if rival.instead:
        return f'"{rival.word}" sounded more like "{rival.instead}"'
    return f'"{rival.word}" ' + (
        "was not heard" if rival.kind == Kind.ABSENT else "sounded like something else"
    )
