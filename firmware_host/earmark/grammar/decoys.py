"""Words that a grammar listens for only to refuse them, since it would else take them for its own."""

from collections.abc import Mapping
from decimal import Decimal
from functools import cache, lru_cache

from earmark.grammar.automaton import Arcs
from earmark.grammar.labels import DECOY
from earmark.words.language import CACHED_WORDS, Language


@cache
def teens_and_tens(language: Language) -> Mapping[str, str]:
    """Fifty for fifteen, and the reverse."""
    pairs = (
        [language.number_readings(Decimal(n))[0] for n in (10 + unit, 10 * unit)] for unit in range(3, 10)
    )
    alike = {teen[0]: ten[0] for teen, ten in pairs if len(teen) == len(ten) == 1}
    return alike | {ten: teen for teen, ten in alike.items()}


@lru_cache(maxsize=CACHED_WORDS)
def decoys_of(word: str, language: Language) -> Mapping[str, float]:
    """Each with how much more surprising it is than the word, in nats."""
    partner = language.opposites.get(word) or teens_and_tens(language).get(word)
    return {**language.alike(word), **({partner: 0} if partner else {})}


def decoy_arcs(arcs: Arcs, language: Language) -> list[tuple[str, int, float]]:
    """Beside one state's arcs: each decoy, where it leads, and its surprise."""
    targets = {label.word: target for label, target in arcs if label.word}
    # A range has its own decoys, and "sixteen nine" would be one that sounds just like 69.
    in_range = DECOY in dict(arcs)
    return [
        (decoy, target, surprise)
        for word, target in targets.items()
        for decoy, surprise in decoys_of(word, language).items()
        if targets.get(decoy) != target
        and (decoy == language.opposites.get(word) or not (decoy in targets or in_range))
    ]
