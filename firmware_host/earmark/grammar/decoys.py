"""Words that a grammar listens for only to refuse them, since it would else take them for its own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cache, lru_cache

from earmark.grammar.automaton import Automaton
from earmark.grammar.labels import DECOY, RESERVED
from earmark.words.language import CACHED_WORDS, Language

Form = tuple[str, ...]  # a word's letters, or one string of its phones


@cache
def teens_and_tens(language: Language) -> Mapping[str, str]:
    """Fifty for fifteen, and the reverse."""
    pairs = (
        [language.number_readings(Decimal(n))[0] for n in (10 + unit, 10 * unit)] for unit in range(3, 10)
    )
    alike = {teen[0]: ten[0] for teen, ten in pairs if len(teen) == len(ten) == 1}
    return alike | {ten: teen for teen, ten in alike.items()}


@lru_cache(maxsize=CACHED_WORDS)
def decoys_of(word: str, language: Language, with_alike: bool) -> Mapping[str, float]:
    """Each with how much more surprising it is than the word, in nats."""
    partner = language.opposites.get(word) or teens_and_tens(language).get(word)
    return {**(language.alike(word) if with_alike else {}), **({partner: 0} if partner else {})}


class Decoys:
    """Those of one grammar. None is what the grammar itself allows there, however that is spelt."""

    def __init__(self, automaton: Automaton, language: Language, with_alike: bool) -> None:
        self._automaton, self._language, self._with_alike = automaton, language, with_alike
        self._forms, self._next_forms, self._meets = (
            cache(self._spell),
            cache(self._index),
            cache(self._match),
        )

    def beside(self, state: int) -> list[tuple[str, int, float]]:
        """Each decoy for the state's words, where it leads, and its surprise."""
        arcs, language = self._automaton[state], self._language
        targets = {label.word: target for label, target in arcs if label.word}
        # A range has its own decoys, and "sixteen nine" would be one that sounds just like 69.
        in_range = DECOY in dict(arcs)
        return [
            (decoy, target, surprise)
            for word, target in targets.items()
            for decoy, surprise in decoys_of(word, language, self._with_alike).items()
            if targets.get(decoy) != target
            and (decoy == language.opposites.get(word) or not (decoy in targets or in_range))
            and not any(self._meets(form, target, state, decoy) for form in self._forms(decoy))
        ]

    def _spell(self, word: str) -> tuple[Form, ...]:
        return tuple(word), *self._language.pronounce(word)

    def _next_words(self, state: int) -> Iterator[tuple[str, int]]:
        waiting, seen = [state], {state}
        while waiting:
            for label, target in self._automaton[waiting.pop()]:
                if label.word:
                    yield label.word, target
                elif label not in RESERVED and (onward := label.call or target) not in seen:
                    seen.add(onward)
                    waiting.append(onward)

    def _index(self, state: int) -> Mapping[str, list[tuple[Form, str, int]]]:
        """By how they begin."""
        found = defaultdict(list)
        for word, target in self._next_words(state):
            for form in self._forms(word):
                found[form[0]].append((form, word, target))
        return found

    def _match(self, surplus: Form, ahead: int, behind: int, other_than: str = "") -> bool:
        """Whether two paths can come to say the same, when the one that is ahead has said `surplus` more."""
        for form, word, target in self._next_forms(behind).get(surplus[0], ()):
            common = min(len(form), len(surplus))
            if word == other_than or form[:common] != surplus[:common]:
                continue
            rest = (surplus[common:], ahead, target) if surplus[common:] else (form[common:], target, ahead)
            if not rest[0] or self._meets(*rest):
                return True
        return False
