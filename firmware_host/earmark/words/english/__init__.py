"""English: its spelling, numbers and lexicon, and the words that turn a command round."""

from itertools import pairwise

from earmark.phones import CONSONANTS, Pronunciation
from earmark.words.english import lexicon, numbers, pronouncing, spelling
from earmark.words.language import Language

OPPOSITES = (
    ("on", "off"), ("up", "down"), ("in", "out"), ("start", "stop"), ("lock", "unlock"), ("mute", "unmute"),
    ("arm", "disarm"), ("enable", "disable"), ("activate", "deactivate"), ("connect", "disconnect"),
    ("increase", "decrease"), ("pause", "unpause"), ("raise", "lower"), ("open", "close"),
)  # fmt: skip


class English(Language):
    readings = staticmethod(spelling.readings)
    number_readings = staticmethod(numbers.number_readings)
    check_word = staticmethod(pronouncing.check_word)
    alike = staticmethod(lexicon.alike)
    negations = (("don't",), ("do", "not"), ("never",))
    prefixes = ("un", "dis", "de", "in", "im", "non", "re")
    endings = ("ed", "er", "ing")
    opposites = dict(OPPOSITES) | {second: first for first, second in OPPOSITES}

    def word_pronunciations(self, word: str) -> tuple[Pronunciation, ...]:
        return pronouncing.word_pronunciations(word)

    def is_guessed(self, word: str) -> bool:
        return not lexicon.look_up(word)

    def accented(self, phones: Pronunciation) -> tuple[Pronunciation, ...]:
        """Many speakers have no AO except before R, and the lexicon gives "off" no other vowel."""
        return (tuple("AA" if p == "AO" and after != "R" else p for p, after in pairwise((*phones, ""))),)

    def clipped(self, phones: Pronunciation) -> tuple[Pronunciation, ...]:
        """A last T or D after a consonant goes unsaid, as in "iced"."""
        is_dropped = len(phones) > 2 and phones[-1] in ("T", "D") and phones[-2] in CONSONANTS
        return (phones[:-1],) if is_dropped else ()


ENGLISH = English("en")
