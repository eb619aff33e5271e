"""Every language but English: eSpeak NG gives its sounds, and the Unicode CLDR its numbers."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain

from earmark.errors import EarmarkError
from earmark.phones import Pronunciation
from earmark.words import espeak
from earmark.words.foreign import numbers, spelling
from earmark.words.foreign.customs import CUSTOMS, Customs
from earmark.words.ipa import ipa_to_phones
from earmark.words.language import CACHED_WORDS, Language, Readings

MAX_LETTERS = 80
# A word is also transcribed before each of these, which shows a liaison, or a letter that is a preposition.
NEIGHBOURS = ("ama", "tama")
LAST_A = re.compile("[ˈˌ]?[aɑɐəæ]ː?$")  # noqa: RUF001

_phones = lru_cache(maxsize=CACHED_WORDS)(ipa_to_phones)


@dataclass(frozen=True)
class Foreign(Language):
    """It remembers each word's IPA, which is empty for one that cannot be pronounced."""

    _alone: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    _followed: dict[str, list[str]] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def _customs(self) -> Customs:
        return CUSTOMS.get(self.code.partition("-")[0], Customs())

    @cached_property
    def _scripts(self) -> set[str]:
        """Those that it may be written in, going by its word for one. Empty if that is not known."""
        own = spelling.scripts(numbers.whole(1, self.code)[0])
        return own and own | {"LATIN"}

    @cached_property
    def _region(self) -> "Foreign | None":
        """Where most of its speakers live, if the code names no region and they say it otherwise."""
        return Foreign(espeak.OTHER_ACCENTS[self.code]) if self.code in espeak.OTHER_ACCENTS else None

    def _words(self, text: str) -> list[str]:
        """Of a text that the rules or the customs gave, in which a numeral is left to eSpeak NG."""
        return spelling.normal(text, self._customs).split()

    def _numeral(self, numeral: spelling.Numeral) -> Readings:
        said = numbers.say(numeral.digits, numeral.fraction, numeral.is_negative, self.code, self._customs)
        return list(map(self._words, said))

    def readings(self, text: str) -> Iterator[Readings]:
        for token in spelling.tokens(spelling.normal(text, self._customs)):
            if isinstance(token, spelling.Numeral):
                yield self._numeral(token)
            else:
                yield [self._customs.signs.get(token, token).split()]

    def number_readings(self, number: Decimal) -> Readings:
        digits, tenth = divmod(int(abs(number) * 10), 10)
        return self._numeral(spelling.Numeral(str(digits), str(tenth or ""), number < 0))

    def check_word(self, word: str) -> None:
        if len(word) > MAX_LETTERS:
            raise EarmarkError(
                f"cannot pronounce {word[:MAX_LETTERS]!r}...: it has over {MAX_LETTERS} letters"
            )
        if not espeak.plain(word) or (self._scripts and spelling.scripts(word) - self._scripts):
            raise EarmarkError(
                f"cannot pronounce {word!r}: it is not written as the language {self.code!r} is"
            )

    def prepare(self, words: Iterable[str]) -> None:
        if not (new := [word for word in words if word not in self._alone]):
            return
        if self._region:
            self._region.prepare(new)
        # A compiler goes on to ask for the words that would turn these round.
        new += [*filter(None, map(self.opposites.get, new)), *chain.from_iterable(self.negations)]
        # A word that ends in an apostrophe, as l' does, is said only as the start of another.
        texts = [f"{word}a" if word.endswith("'") else word for word in new]
        for word, said in zip(new, espeak.transcribe(texts, self.code), strict=True):
            ipa = "" if said.spelled and said.switched else said.ipa
            self._alone[word] = LAST_A.sub("", ipa) if word.endswith("'") else ipa

    def _ipa(self, word: str) -> str:
        self.prepare([word])
        return self._alone[word]

    def word_pronunciations(self, word: str) -> tuple[Pronunciation, ...]:
        self.check_word(word)
        if phones := _phones(self._ipa(word)):
            regional = _phones(self._region._ipa(word)) if self._region else ()
            return tuple(dict.fromkeys((phones, regional or phones)))
        raise EarmarkError(
            f"cannot pronounce {word!r}: eSpeak NG cannot read it in the language {self.code!r}"
        )

    def linked(self, word: str) -> tuple[Pronunciation, ...]:
        """A list of single words never asks, so all the prepared words are tried only when one is."""
        ipa = self._ipa(word)
        if word.endswith("'"):
            return ()
        if word not in self._followed:
            new = [each for each in list(self._alone) if each not in self._followed]
            said = iter(
                espeak.transcribe([f"{each} {after}" for each in new for after in NEIGHBOURS], self.code)
            )
            self._followed.update(
                {each: [next(said).ipa.rpartition(" ")[0] for _ in NEIGHBOURS] for each in new}
            )
        unwritten = [re.sub(*rule, ipa) for rule in self._customs.linking if re.search(rule[0], ipa)][:1]
        ways = dict.fromkeys(map(_phones, self._followed[word] + unwritten))
        return tuple(phones for phones in ways if phones and phones != _phones(ipa))

    def ipa(self, text: str) -> str:
        return " ".join(map(self._ipa, self.split_words(text)))

    def is_guessed(self, word: str) -> bool:
        return False

    @cached_property
    def negations(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(phrase.split()) for phrase in self._customs.negations.split(",") if phrase)

    @cached_property
    def opposites(self) -> Mapping[str, str]:
        pairs = [pair.split() for pair in self._customs.opposites.split(",") if pair]
        return {second: first for first, second in reversed(pairs)} | {
            first: second for first, second in pairs
        }
