"""The keywords of the scout: the small model within a large one, which wakes it. See cascade.h."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from earmark.runtime.container import pack, unpack
from earmark.runtime.keywords import entries_of
from earmark.runtime.model import SCOUT_TAG, Model
from earmark.runtime.pronounced import Pronounced
from earmark.runtime.trie import trie_table
from earmark.strictness.prediction import DEFAULT_FA_PER_HOUR

WAKINGS_PER_HOUR = 100.0  # of speech, for one keyword at the default strictness
MOST_WAKINGS_PER_HOUR = 1000  # with more, a scout costs more in speech than it saves


def with_scout(
    table: bytes, model: Model, keywords: Sequence[Pronounced], fa_per_hour: float, anywhere: bool
) -> bytes:
    """The compiled keywords with the scout's added, if the model has one and it would save work."""
    rates = [_wakings(each.keyword.fa_per_hour or fa_per_hour) for each in keywords]
    if not 0 < sum(rates) <= MOST_WAKINGS_PER_HOUR or not model.scout:
        return table
    lax = [
        replace(each, keyword=replace(each.keyword, fa_per_hour=rate))
        for each, rate in zip(keywords, rates, strict=True)
    ]
    entries = list(chain.from_iterable(entries_of(model.scout, lax, fa_per_hour, anywhere)))
    return pack(unpack(table) | {SCOUT_TAG: trie_table(model.scout, entries, anywhere)[0]})


def _wakings(fa_per_hour: float) -> float:
    """A laxer keyword fires on fainter calls, which the scout must also pass."""
    return WAKINGS_PER_HOUR * max(fa_per_hour / DEFAULT_FA_PER_HOUR, 1) ** 0.5
