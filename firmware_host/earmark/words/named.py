"""A language with a grammar's own names added: those that are given by `phones:` or `like:`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from earmark.phones import Pronunciation
from earmark.words.keyword import Keyword, phrase_key
from earmark.words.language import Language, Readings

# In a template, each name is one character of a private-use plane, so that nothing splits or respells it.
FIRST_STAND_IN, MAX_NAMES = 0xF0000, 1_000
STAND_IN = re.compile(f"([{chr(FIRST_STAND_IN)}-{chr(FIRST_STAND_IN + MAX_NAMES)}])")


def stand_in(number: int) -> str:
    return chr(FIRST_STAND_IN + number)


@dataclass(frozen=True, eq=False)
class WithNames(Language):
    """A name is one word, with hyphens for its spaces. It has phones only once a model has given them."""

    base: Language
    names: tuple[Keyword, ...]
    said: tuple[tuple[Pronunciation, ...], ...] = field(default=(), repr=False)

    __eq__, __hash__ = object.__eq__, object.__hash__

    @cached_property
    def _words(self) -> dict[str, str]:
        return {
            stand_in(i): "-".join(" ".join(phrase_key(n.text, n.language)).split())
            for i, n in enumerate(self.names)
        }

    @cached_property
    def _given(self) -> dict[str, tuple[Pronunciation, ...]]:
        given = dict.fromkeys(self._words.values(), tuple[Pronunciation, ...]())
        for word, said in zip(self._words.values(), self.said, strict=False):
            given[word] += said
        return given

    def readings(self, text: str) -> Iterator[Readings]:
        for part in STAND_IN.split(text):
            yield from [[[self._words[part]]]] if part in self._words else self.base.readings(part)

    def check_word(self, word: str) -> None:
        if word not in self._given:
            self.base.check_word(word)

    def prepare(self, words: Iterable[str]) -> None:
        self.base.prepare(word for word in words if word not in self._given)

    def pronounce(self, text: str) -> tuple[Pronunciation, ...]:
        return self._given.get(text) or self.base.pronounce(text)

    def word_pronunciations(self, word: str) -> tuple[Pronunciation, ...]:
        return self._given.get(word) or self.base.word_pronunciations(word)

    def linked(self, word: str) -> tuple[Pronunciation, ...]:
        return () if word in self._given else self.base.linked(word)

    def is_guessed(self, word: str) -> bool:
        return word not in self._given and self.base.is_guessed(word)

    def number_readings(self, number: Decimal) -> Readings:
        return self.base.number_readings(number)

    def alike(self, word: str) -> Mapping[str, float]:
        return {} if word in self._given else self.base.alike(word)

    def accented(self, phones: Pronunciation) -> tuple[Pronunciation, ...]:
        return self.base.accented(phones)

    def clipped(self, phones: Pronunciation) -> tuple[Pronunciation, ...]:
        return self.base.clipped(phones)

    @property
    def negations(self) -> tuple[tuple[str, ...], ...]:
        return self.base.negations

    @property
    def opposites(self) -> Mapping[str, str]:
        return self.base.opposites


def with_names(language: Language, names: Iterable[Keyword]) -> Language:
    return WithNames(language.code, language, names) if (names := tuple(names)) else language
