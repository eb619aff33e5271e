"""A language as one value: all that keywords and grammars need to know of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from earmark.errors import EarmarkError
from earmark.phones import Pronunciation

MAX_PRONUNCIATIONS = 8
CACHED_WORDS = 2**16  # all that a grammar can have, so that none is guessed twice

Readings = list[list[str]]  # the ways to read one token as words, the plainest first


class LanguageUnavailable(EarmarkError):
    """No word of the language can be pronounced here."""


@dataclass(frozen=True)
class Language(ABC):
    """It names phones, and a compiler checks those against the model's."""

    code: str

    @abstractmethod
    def readings(self, text: str) -> Iterable[Readings]:
        """For each spoken token of the text, its readings, in words of one normal spelling."""

    @abstractmethod
    def number_readings(self, number: Decimal) -> Readings:
        """Every usual way to say a number of at most one decimal place."""

    @abstractmethod
    def check_word(self, word: str) -> None:
        """Refuses a word that cannot be pronounced. It is far quicker than pronouncing."""

    @abstractmethod
    def word_pronunciations(self, word: str) -> tuple[Pronunciation, ...]:
        """The ways to say one word of `readings`, the most usual first."""

    @abstractmethod
    def is_guessed(self, word: str) -> bool:
        """Whether the word's pronunciation is guessed, which is slow and less sure than a lexicon."""

    @property
    @abstractmethod
    def negations(self) -> tuple[tuple[str, ...], ...]:
        """Phrases that cancel the command which follows them."""

    @property
    @abstractmethod
    def opposites(self) -> Mapping[str, str]:
        """Where a command has a key, its value is a decoy: "unlock the door" is not "lock the door"."""

    def alike(self, word: str) -> Mapping[str, float]:
        """Words that sound like it and could stand in its place, each with its surprise in nats."""
        return {}

    def prepare(self, words: Iterable[str]) -> None:  # noqa: B027
        """Says which words are about to be pronounced, for a language that is quicker with many at once."""

    def ipa(self, text: str) -> str:
        """The sounds that a phrase's phones were chosen for, if they are another language's."""
        return ""

    def linked(self, word: str) -> tuple[Pronunciation, ...]:
        """Further ways to say a word when another follows it, as in a French liaison."""
        return ()

    @property
    def hesitation(self) -> Pronunciation:
        """The phones of "um" and "er", in any order."""
        return "AH", "AA", "ER", "M"

    @property
    def prefixes(self) -> tuple[str, ...]:
        """Those that change what a word asks for. A keyword is told apart from the listed words so made."""
        return ()

    @property
    def endings(self) -> tuple[str, ...]:
        """Those that make different words of one stem. A keyword with one is told apart from the others."""
        return ()

    def accented(self, phones: Pronunciation) -> tuple[Pronunciation, ...]:
        """What common accents make of a pronunciation. A grammar takes these at no cost."""
        return ()

    def clipped(self, phones: Pronunciation) -> tuple[Pronunciation, ...]:
        """What quick speech makes of a pronunciation. A grammar takes these at a cost."""
        return ()

    def split_words(self, text: str) -> list[str]:
        """The spoken words of a text: "Café_2, don't!" gives cafe, two, don't."""
        return [word for token in self.readings(text) for word in token[0]]

    def pronounce(self, text: str) -> tuple[Pronunciation, ...]:
        """Up to MAX_PRONUNCIATIONS ways to say a phrase, the most usual first."""
        tokens = list(self.readings(text))
        if not tokens:
            raise EarmarkError(f"cannot pronounce {text!r}: it has no words")
        last = len(tokens) - 1
        return _in_sequence([self._token_pronunciations(token, i == last) for i, token in enumerate(tokens)])

    def in_phrase(self, words: list[str], is_whole: bool = True) -> list[tuple[Pronunciation, ...]]:
        """The ways to say each word. Unless the phrase is whole, more follows the last."""
        last = len(words) - is_whole
        return [
            self.word_pronunciations(word) + (self.linked(word) if i < last else ())
            for i, word in enumerate(words)
        ]

    def _token_pronunciations(self, token: Readings, is_last: bool) -> tuple[Pronunciation, ...]:
        """Each reading's usual pronunciation comes before any reading's variants."""
        each = [_in_sequence(self.in_phrase(words, is_last)) for words in token]
        return (*(variants[0] for variants in each), *(p for variants in each for p in variants[1:]))


def _in_sequence(parts: list[tuple[Pronunciation, ...]]) -> tuple[Pronunciation, ...]:
    """One variant of each part, joined. Those that stray least from the first variants are kept."""
    best: list[tuple[int, Pronunciation]] = [(0, ())]
    for variants in parts:
        joined = [(rank + i, head + tail) for rank, head in best for i, tail in enumerate(variants)]
        best = sorted(joined, key=lambda ranked: ranked[0])[:MAX_PRONUNCIATIONS]
    return tuple(dict.fromkeys(phones for _, phones in best))
