"""A few words of speech, aligned to what was said and to near misses of it, as a grammar's search would."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from earmark.grammar.acoustics import PhoneBonuses, shortest_phone_steps
from earmark.grammar.tuning import tuning_for
from earmark.runtime import Model
from earmark.runtime.constants import NAT, SILENCE_INDEX
from earmark_tools.decision.streams import Stream

NEIGHBOURS = 2  # at most, on each side of the word that is changed
# In seconds. No word's edge is known exactly, so silence is free at the ends of a stretch.
LONGEST, REACH, SHORTEST_WORD, PAUSE, FREE_END = 2.88, 1.08, 0.2, 0.3, 0.06
CHOICES = 6  # in a grammar's list
LEAST_EDITS, MOST_LONGER = 2, 2  # phones, of a word that stands in for another
LEFT_OUT_PHONES, ADDED_PHONES, ADDED_SHARE = range(3, 6), range(2, 5), 0.5
MOST_WORDS = 2 * NEIGHBOURS + 2


class Readings(NamedTuple):
    """Each is a path through some steps, which are padded with silence that costs nothing."""

    wrong: np.ndarray  # [readings]
    phones: np.ndarray  # [readings, MOST_WORDS]
    words: np.ndarray  # [readings, steps]: a pause goes with the word after it
    columns: np.ndarray  # these four are as in edge/src/commands/misfit.h
    cheapest: np.ndarray
    costs: np.ndarray
    doubts: np.ndarray


def emissions(model: Model, rows: np.ndarray) -> np.ndarray:
    """[rows, holds and spikes] in nats: the twin of edge/src/graph/emission.h."""
    weights, phones, nats = tuning_for(model).acoustic, len(model.phones), rows / np.float32(NAT)
    frames = weights.frame_weight * model.step_frames / 3 * nats[:, :phones].clip(max=weights.frame_cap)
    if not model.has_ctc:
        return np.hstack([frames, frames])
    ctc = weights.ctc_weight * nats[:, phones : model.cost_columns].clip(max=weights.ctc_cap)
    return np.hstack([frames + ctc[:, -1:], frames + ctc[:, :-1]])


@numba.njit(cache=True)
def best_path(costs: np.ndarray, optional: np.ndarray, bonuses: np.ndarray) -> tuple[float, np.ndarray]:
    """Its cost and states, through [steps, states] in order. Each that it enters earns its bonus."""
    steps, states = costs.shape
    totals, came_from = np.full(states, np.inf), np.zeros((steps, states), np.int16)
    for t in range(steps + 1):
        onward, source = np.inf if t else 0.0, 0
        for state in range(states):
            staying, entering = totals[state], onward - bonuses[state]
            if t < steps:
                totals[state] = min(staying, entering) + costs[t, state]
                came_from[t, state] = state if staying <= entering else source
            if staying < onward or not optional[state]:
                onward, source = staying, state
    path = np.zeros(steps, np.int16)
    for t in range(steps - 1, -1, -1):
        path[t], source = source, came_from[t, source]
    return onward, path


class Misreader:
    def __init__(self, model: Model, stream: Stream, rng: np.random.Generator) -> None:
        self._model, self._rng, self._rows, self._said = model, rng, stream.rows, stream.words
        self._vocabulary = sorted({word.phones for word in self._said if len(word.phones) > 1})
        self._lengths = np.array(list(map(len, self._vocabulary)))
        self._short = [word.phones for word in self._said if len(word.phones) in ADDED_PHONES]
        tuning = tuning_for(model)
        self._pause_cost = tuning.pause_per_second * model.step_seconds
        self._bonuses, self._spelt = PhoneBonuses(model, tuning.acoustic), cache(self._spell)

    def readings(self, count: int, changed: bool = True) -> list[Readings]:
        """Round about so many words: one as it was said and, if `changed`, about three that are wrong."""
        clear = [
            i
            for i, word in enumerate(self._said)
            if len(word.phones) > 1 and word.end - word.start >= self._steps(SHORTEST_WORD)
        ]
        return [each for i in self._rng.permutation(clear)[:count] for each in self._around(i, changed)]

    def _steps(self, seconds: float) -> int:
        return round(seconds / self._model.step_seconds)

    def _around(self, middle: int, changed: bool) -> Iterator[Readings]:
        said, word = self._said, self._said[middle]
        reach, pause, free = map(self._steps, (REACH, PAUSE, FREE_END))
        before, after = self._rng.integers(NEIGHBOURS + 1, size=2)
        near = [
            i
            for i in range(max(middle - before, 0), min(middle + after + 1, len(said)))
            if word.start - reach <= said[i].start and said[i].end <= word.end + reach
        ]
        first, last = min([middle, *near]), max([middle, *near])
        start = max(said[first].start - pause, said[first - 1].end - free if first else 0, 0)
        end = min(said[last].end + pause, said[last + 1].start + free if last + 1 < len(said) else np.inf)
        costs = emissions(self._model, self._rows[int(start) : int(end)])
        if (padding := self._steps(LONGEST) - len(costs)) < 0:
            return
        cheapest, doubts = costs.argmin(axis=1), costs.min(axis=1)
        costs -= doubts[:, None]
        costs[:free, SILENCE_INDEX] = costs[-free:, SILENCE_INDEX] = 0
        head, tail = ([w.phones for w in part] for part in (said[first:middle], said[middle + 1 : last + 1]))
        changes = self._changes(word.phones, first < last) if changed else ()
        for wrong, choices in enumerate([[[word.phones]], *changes]):
            paths = (self._aligned(costs, [*head, *choice, *tail]) for choice in choices)
            total, phones, words, columns = min(paths, key=lambda path: path[0])
            if total < np.inf:
                steps = np.zeros((5, len(costs) + padding), np.float16)
                steps[:, : len(costs)] = words, columns, cheapest, costs[range(len(costs)), columns], doubts
                yield Readings(np.array(wrong > 0), phones, *steps)

    def _changes(self, word: bytes, has_neighbours: bool) -> Iterator[list[list[bytes]]]:
        """Each is some choices of what stands in the word's place, of which a search would take the best."""
        rng = self._rng
        edits = cdist([word], self._vocabulary, scorer=Levenshtein.distance)[0]
        suits = (edits >= LEAST_EDITS) & (abs(self._lengths - len(word)) <= MOST_LONGER)
        if len(others := rng.permutation(np.flatnonzero(suits))):
            yield [[self._vocabulary[others[edits[others].argmin()]]]]
            yield [[self._vocabulary[i]] for i in others[:CHOICES]]
        if has_neighbours and len(word) in LEFT_OUT_PHONES:
            yield [[]]
        if self._short and rng.random() < ADDED_SHARE:
            added = self._short[rng.integers(len(self._short))]
            yield [[word, added] if rng.random() < 0.5 else [added, word]]

    def _spell(self, word: bytes) -> np.ndarray:
        """The column, whether it is optional, and the bonus: of the pause before it, then of its states."""
        states, held = [(SILENCE_INDEX, True, 0.0)], shortest_phone_steps(self._model)
        for length, phone in enumerate(word, 1):
            bonus, hold = self._bonuses.of_last(word[:length]) / NAT, (phone, True, 0.0)
            if self._model.has_ctc:
                states += [hold, (len(self._model.phones) + phone, False, bonus), hold]
            else:
                states += [(phone, False, bonus / held)] * held
        return np.array(states, np.float32)

    def _aligned(
        self, costs: np.ndarray, words: Sequence[bytes]
    ) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """The path's cost, the phones of each word, and the word and the column of each step."""
        columns, optional, bonuses = np.concatenate([*map(self._spelt, [*words, b""])]).T
        silent, own = columns == SILENCE_INDEX, costs[:, columns.astype(int)]
        own[:, 1:-1] += self._pause_cost * silent[1:-1]
        total, path = best_path(own, optional > 0, bonuses)
        phones = np.array([*map(len, words), *[0] * (MOST_WORDS - len(words))])
        return total, phones, (silent.cumsum() - 1)[path], columns[path].astype(int)


def stacked(readings: Sequence[Readings]) -> Readings:
    return Readings(*map(np.stack, zip(*readings, strict=True)))
