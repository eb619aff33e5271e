"""Words and phrases as strings of phones."""

import re
from functools import lru_cache

from earmark.errors import EarmarkError
from earmark.phones import CONSONANTS, VOWELS, Pronunciation
from earmark.words import letter_to_sound
from earmark.words.lexicon import look_up
from earmark.words.spelling import readings

MAX_PRONUNCIATIONS = 8
MAX_LETTERS = 50
CACHED_WORDS = 2**16  # all that a grammar can have, so that none is guessed twice
# An unlisted word this short may be an acronym ("hdmi"), whatever case it was typed in.
MAX_ACRONYM_LETTERS = 4


def parse_phones(text: str) -> Pronunciation:
    """Phones typed in ARPAbet. Case, stress digits, commas and enclosing slashes do not matter."""
    phones = tuple(phone.rstrip("012") or phone for phone in re.findall(r"[^\s,/]+", text.upper()))
    if not phones:
        raise EarmarkError("no phones given")
    for phone in phones:
        if phone not in VOWELS + CONSONANTS:
            raise EarmarkError(f"{phone!r} is not a phone; the phones are {' '.join(VOWELS + CONSONANTS)}")
    return phones


def _with_s(stem: Pronunciation) -> Pronunciation:
    if stem[-1] in ("S", "Z", "SH", "ZH", "CH", "JH"):
        return (*stem, "IH", "Z")
    return (*stem, "S" if stem[-1] in ("P", "T", "K", "F", "TH") else "Z")


def _spelled_out(word: str) -> Pronunciation:
    # The lexicon's last variant is the letter's name: "a" is AH first, then EY.
    return tuple(phone for letter in word.replace("'", "") for phone in look_up(letter)[-1])


def check_word(word: str) -> None:
    """Refuses a word of `split_words` that cannot be pronounced. It is far quicker than guessing how."""
    if len(word) > MAX_LETTERS:
        raise EarmarkError(f"cannot pronounce {word[:MAX_LETTERS]!r}...: it has over {MAX_LETTERS} letters")
    if not re.fullmatch(r"[a-z]+('[a-z]+)*", word):
        raise EarmarkError(f"cannot pronounce {word!r}: it is not written in Latin letters or digits")


@lru_cache(maxsize=CACHED_WORDS)
def word_pronunciations(word: str) -> tuple[Pronunciation, ...]:
    """The ways to say one word of `split_words`, the most usual first."""
    check_word(word)
    if listed := look_up(word):
        return listed
    if word.endswith("'s"):
        return tuple(map(_with_s, word_pronunciations(word[:-2])))
    if not re.search("[aeiouy]", word):
        return (_spelled_out(word),)
    guesses = letter_to_sound.shipped().guess(word)
    if len(word) <= MAX_ACRONYM_LETTERS or not guesses:
        return tuple(dict.fromkeys([*guesses, _spelled_out(word)]))
    return guesses


def _in_sequence(parts: list[tuple[Pronunciation, ...]]) -> tuple[Pronunciation, ...]:
    """One variant of each part, joined. Those that stray least from the first variants are kept."""
    best: list[tuple[int, Pronunciation]] = [(0, ())]
    for variants in parts:
        joined = [(rank + i, head + tail) for rank, head in best for i, tail in enumerate(variants)]
        best = sorted(joined, key=lambda ranked: ranked[0])[:MAX_PRONUNCIATIONS]
    return tuple(dict.fromkeys(phones for _, phones in best))


def _token_pronunciations(token: list[list[str]]) -> tuple[Pronunciation, ...]:
    """Each reading's usual pronunciation comes before any reading's variants."""
    each = [_in_sequence([word_pronunciations(word) for word in words]) for words in token]
    return (*(variants[0] for variants in each), *(p for variants in each for p in variants[1:]))


def pronounce(text: str) -> tuple[Pronunciation, ...]:
    """Up to MAX_PRONUNCIATIONS ways to say a phrase, the most usual first."""
    tokens = list(readings(text))
    if not tokens:
        raise EarmarkError(f"cannot pronounce {text!r}: it has no words")
    return _in_sequence([_token_pronunciations(token) for token in tokens])
