"""Words as nodes of a search graph, over the columns of edge/src/graph/emission.h."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np

from earmark.errors import EarmarkError
from earmark.grammar.graph import NO_LOOP, GraphBuilder
from earmark.phones import CONSONANTS, VOWELS, Pronunciation
from earmark.runtime.constants import NAT, POOLS, SILENCE_INDEX
from earmark.runtime.container import fields
from earmark.runtime.model import Model
from earmark.strictness.prediction import TAG as STATISTICS_TAG
from earmark.words.language import CACHED_WORDS, Language

SHORTEST_PHONE_MS = 30
USUAL_SURPRISE, MOST_SURPRISE = 2.5, 7.0  # nats, of a phone


def cost(nats: float) -> int:
    return round(nats * NAT)


def shortest_phone_steps(model: Model) -> int:
    """For a model with no CTC head, whose phones have no spike to mark them."""
    return -(-SHORTEST_PHONE_MS // (10 * model.step_frames))


@dataclass(frozen=True)
class AcousticWeights:
    """How a model's rows are weighed, in nats."""

    frame_weight: float = 0.4  # for each 30 ms
    frame_cap: float = 16
    ctc_weight: float = 1.0
    ctc_cap: float = 16
    # A scorer favours silence and the phones that usually come next. So in noise it loses far more words than
    # it adds, and hears "know" for "milk". These take that out.
    phone_bonus: float = 1.2
    prior_weight: float = 0.45  # of a phone's surprise after those before it in its word
    dropped_stop: float = 2.0  # the cost of "iced" without its T


@lru_cache(maxsize=CACHED_WORDS)
def _variants(word: str, language: Language, acoustic: AcousticWeights) -> Mapping[Pronunciation, int]:
    """The ways to say a word, and their costs."""
    said = (*language.pronounce(word), *language.linked(word))
    listed = [phones for usual in said for phones in (usual, *language.accented(usual))]
    clipped = [short for phones in listed for short in language.clipped(phones)]
    return dict.fromkeys(clipped, cost(acoustic.dropped_stop)) | dict.fromkeys(listed, 0)


class PhoneBonuses:
    """What a path earns for each phone of a word, as a cost."""

    def __init__(self, model: Model, acoustic: AcousticWeights) -> None:
        if STATISTICS_TAG in model.sections:
            surprises = [-np.log(each) for each in model.strictness().statistics.ngrams()]
        else:
            surprises = [np.full([len(model.phones)] * order, USUAL_SURPRISE) for order in (1, 2, 3)]
        nats = (
            acoustic.phone_bonus + acoustic.prior_weight * each.clip(0, MOST_SURPRISE) for each in surprises
        )
        self._by_order = [np.rint(NAT * each).astype(int) for each in nats]

    def of_last(self, columns: Sequence[int]) -> int:
        """Of the last of a word's first phones."""
        columns = columns[-len(self._by_order) :]
        return self._by_order[len(columns) - 1].item(*columns)


class Pool(IntEnum):
    """The columns of edge/src/commands/pools.h, which only the commands stage has."""

    HUM, VOWEL_HOLD, VOWEL_SPIKE, CONSONANT_HOLD, CONSONANT_SPIKE = range(POOLS)


def pool_members(model: Model, language: Language) -> np.ndarray:
    hum, vowel, consonant = (
        np.isin(model.phones, each) for each in (language.hesitation, VOWELS, CONSONANTS)
    )
    holds = hum << Pool.HUM | vowel << Pool.VOWEL_HOLD | consonant << Pool.CONSONANT_HOLD
    spikes = hum << Pool.HUM | vowel << Pool.VOWEL_SPIKE | consonant << Pool.CONSONANT_SPIKE
    return np.concatenate([holds, spikes]).astype(np.uint8)


class Speller:
    """Adds phones and words to a graph."""

    def __init__(self, model: Model, acoustic: AcousticWeights) -> None:
        self.graph = GraphBuilder()
        self._model, self._acoustic = model, acoustic
        self._columns = {phone: column for column, phone in enumerate(model.phones)}

    def heads(self) -> bytes:
        """The fields of `em_heads`."""
        acoustic, caps = self._acoustic, (self._acoustic.frame_cap, self._acoustic.ctc_cap)
        frame_cap, ctc_cap = (min(cost(cap), 255) for cap in caps)
        frame_weight = acoustic.frame_weight * self._model.step_frames / 3
        return fields(round(256 * frame_weight), frame_cap, round(256 * acoustic.ctc_weight), ctc_cap)

    def silence(self, step_cost: int = 0) -> int:
        return self.graph.node(SILENCE_INDEX, step_cost)

    def _column(self, pool: Pool) -> int:
        return 2 * len(self._columns) + pool

    def hum(self, step_cost: int) -> int:
        return self.graph.node(self._column(Pool.HUM), step_cost)

    def phone(self, sources: list[int], phone: str, entry_cost: int) -> list[int]:
        """Add a phone that follows any of the sources, and return the nodes that it can end in."""
        if phone not in self._columns:
            raise EarmarkError(f"the model has no phone {phone}")
        graph, hold, phones = self.graph, self._columns[phone], len(self._columns)
        if not self._model.has_ctc:
            for left in range(shortest_phone_steps(self._model), 0, -1):
                node = graph.node(hold, 0 if left == 1 else NO_LOOP)
                for source in sources:
                    graph.arc(source, node, entry_cost if left == 1 else 0)
                sources = [node]
            return sources
        return self._spiked(sources, hold, phones + hold, entry_cost)

    def _spiked(self, sources: list[int], hold_column: int, spike_column: int, entry_cost: int) -> list[int]:
        graph = self.graph
        before, spike, after = (graph.node(column, 0) for column in (hold_column, spike_column, hold_column))
        for source in sources:
            graph.arc(source, before)
            graph.arc(source, spike, entry_cost)
        graph.arc(before, spike, entry_cost)
        graph.arc(spike, after)
        return [spike, after]

    def syllable(self, source: int) -> list[int]:
        """Add any vowel with consonants before it, after it or both. The model must have a CTC head."""

        def vowel(sources: list[int]) -> list[int]:
            return self._spiked(sources, self._column(Pool.VOWEL_HOLD), self._column(Pool.VOWEL_SPIKE), 0)

        def consonants(sources: list[int]) -> list[int]:
            spike, after = self._spiked(
                sources, self._column(Pool.CONSONANT_HOLD), self._column(Pool.CONSONANT_SPIKE), 0
            )
            self.graph.arc(after, spike)
            return [spike, after]

        open_ended = vowel(consonants([source]))
        return open_ended + consonants(open_ended + vowel([source]))

    @cached_property
    def _bonuses(self) -> PhoneBonuses:
        return PhoneBonuses(self._model, self._acoustic)

    def words(self, source: int, words: Iterable[str], language: Language) -> Iterator[tuple[str, int, int]]:
        """Add a tree of words that share their first phones. Yields each word's last nodes, with a cost."""
        ends: dict[Pronunciation, list[int]] = {(): [source]}
        for word in words:
            for phones, variant_cost in _variants(word, language, self._acoustic).items():
                columns = [self._columns.get(phone, 0) for phone in phones]  # `phone` refuses any other
                for length, phone in enumerate(phones, 1):
                    if phones[:length] not in ends:
                        ends[phones[:length]] = self.phone(
                            ends[phones[: length - 1]],
                            phone,
                            -self._bonuses.of_last(columns[:length]),
                        )
                yield from ((word, node, variant_cost) for node in ends[phones])
