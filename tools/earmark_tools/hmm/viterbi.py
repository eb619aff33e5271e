"""Forced alignment: the best path through a transcript's pronunciations, with optional pauses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

from earmark.phones import PHONES, Pronunciation
from earmark_tools.hmm.model import ENTRY, EXIT, MIDDLE, TYING_SHAPE, Floats, Hmm, Ints, best_gaussian

BEAMS = (150.0, 500.0)  # nats; the second is tried where the first loses the path
PAUSE_COST = 8.0  # nats for a pause between words, so that a stop's closure is not taken for one
PHONE_INDEX = {phone: index for index, phone in enumerate(PHONES)}


@dataclass(frozen=True)
class Transcript:
    """A graph of HMM states. State 0 is the start and the last is the end; neither of them emits."""

    phones: Ints  # of each slot, which is one phone of one pronunciation, or a pause
    words: Ints  # of each slot; -1 for a pause
    slot: Ints  # of each state
    context: Ints  # of each state: its flat index into the tying
    cost: Floats  # of entering each state
    first_arc: Ints  # state s leads to targets[first_arc[s]:first_arc[s + 1]]
    targets: Ints
    least_frames: int  # of any path


def transcript_of(words: Sequence[Sequence[Pronunciation]]) -> Transcript:
    """Each slot has a middle state; each link between slots has the one's exit and the other's entry."""
    slots = [(0, -1), (0, -1)]  # the start, then the first pause
    links = [(0, 1)]
    tails = [0, 1]
    for index, variants in enumerate(words):
        ends = []
        for variant in variants:
            before = tails
            for phone in variant:
                links += [(tail, len(slots)) for tail in before]
                before = [len(slots)]
                slots.append((PHONE_INDEX[phone], index))
            ends += before
        links += [(end, len(slots)) for end in ends]
        tails = [*ends, len(slots)]
        slots.append((0, -1))
    links += [(tail, len(slots)) for tail in tails]
    phones, owners = np.array([*slots, (0, -1)], np.int32).T
    left, right = np.array(links, np.int32).T

    last = len(slots)
    exits = last + np.arange(len(links))
    entries = exits + len(links)
    end = last + 2 * len(links)
    opens, closes = left == 0, right == last
    inner = ~opens & ~closes
    sources = np.concatenate([left, exits[inner], exits[closes], entries[~closes]])
    targets = np.concatenate(
        [np.where(opens, entries, exits), entries[inner], np.full(closes.sum(), end), right[~closes]]
    )
    slot = np.concatenate([np.arange(last), left, right, [last]]).astype(np.int32)
    position = np.repeat([MIDDLE, EXIT, ENTRY, MIDDLE], [last, len(links), len(links), 1])
    neighbour = np.concatenate([np.zeros(last, np.int32), phones[right], phones[left], [0]])
    between_words = (position == ENTRY) & (phones[slot] == 0) & (slot > 1) & (slot < last - 1)
    order = np.argsort(sources, kind="stable")
    return Transcript(
        phones,
        owners,
        slot,
        np.ravel_multi_index((phones[slot], position, neighbour), TYING_SHAPE).astype(np.int32),
        np.float32(PAUSE_COST) * between_words,
        np.searchsorted(sources[order], np.arange(end + 2)).astype(np.int32),
        targets[order].astype(np.int32),
        3 * sum(min(map(len, variants)) for variants in words),
    )


class Aligner:
    def __init__(self, hmm: Hmm) -> None:
        self._tied = hmm.tying.ravel()
        self._terms = hmm.terms()

    def path(self, features: Floats, graph: Transcript) -> Ints | None:
        """The graph's state at each frame, or None if the speech does not fit the transcript."""
        if len(features) < graph.least_frames:  # which also bounds the search's memory
            return None
        tied = self._tied[graph.context]
        for beam in BEAMS:
            path = _search(features, tied, graph.cost, graph.first_arc, graph.targets, self._terms, beam)
            if len(path):
                return path
        return None


@numba.njit(cache=True, fastmath=True)
def _search(
    features: Floats,
    tied: Ints,
    entering: Floats,
    first_arc: Ints,
    targets: Ints,
    terms: tuple[Ints, Floats, Floats, Floats],
    beam: float,
) -> Ints:
    """Beam search that scores only the tied states which live tokens reach. Empty if none reach the end."""
    frames, end = len(features), len(tied) - 1
    came_from = np.empty((frames + 1, end + 1), np.int32)
    reached_at, cost = np.full(end + 1, -1), np.empty(end + 1)
    scored_at, score = np.full(len(terms[0]), -1), np.empty(len(terms[0]))
    live, live_cost, count = np.zeros(end + 1, np.int32), np.zeros(end + 1), 1
    reached = np.empty(end + 1, np.int32)
    for t in range(frames + 1):
        found = 0
        for i in range(count):
            state = live[i]
            for arc in range(first_arc[state] - (state > 0), first_arc[state + 1]):
                stays = arc < first_arc[state]
                target = state if stays else targets[arc]
                total = live_cost[i] + (0 if stays else entering[target])
                if (target == end) != (t == frames):
                    continue
                if reached_at[target] != t:
                    reached_at[target], reached[found] = t, target
                    found += 1
                elif total >= cost[target]:
                    continue
                cost[target], came_from[t, target] = total, state
        if t == frames:
            break
        best, x = 1e30, features[t]
        for state in reached[:found]:
            if scored_at[tied[state]] != t:
                scored_at[tied[state]], score[tied[state]] = t, best_gaussian(x, tied[state], terms)[0]
            cost[state] += score[tied[state]]
            best = min(best, cost[state])
        count = 0
        for state in reached[:found]:
            if cost[state] < best + beam:
                live[count], live_cost[count] = state, cost[state]
                count += 1
    path = np.empty(frames if reached_at[end] == frames else 0, np.int32)
    state = end
    for t in range(len(path), 0, -1):
        state = path[t - 1] = came_from[t, state]
    return path
