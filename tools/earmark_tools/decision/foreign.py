"""Fits how far thresholds must move for keywords in other languages, on held-out speakers of those."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.event import RATE
from earmark.phones import PHONES, Pronunciation
from earmark.runtime import Model, find_peaks, frame_costs
from earmark.strictness.adapting import for_other_languages
from earmark.strictness.prediction import RATES, foreign_section
from earmark.words import ENGLISH, Language
from earmark_tools.corpus import Speech
from earmark_tools.hmm.alignments import Alignment, Alignments

FITTED_RATE = 1.0  # false alarms an hour
KEYWORDS = 200  # of each language
LENGTHS = range(5, 13)  # phones
MOST_HOURS = 0.25  # of one language, or the best-trained one would set the thresholds of all
LEAST_ALARMS = 20


@dataclass(frozen=True)
class ForeignTrial:
    """Speech in one language, and words of that language which it does not hold."""

    rows: np.ndarray
    keywords: list[Pronunciation]


def _words(aligned: Alignment) -> Iterator[bytes]:
    for word in range(aligned.word.max() + 1):
        yield bytes(aligned.phones[(aligned.word == word) & (aligned.phones != 0)].tolist())


def _trials(
    rng: np.random.Generator, model: Model, speech: Speech, alignments: Alignments
) -> Iterator[ForeignTrial]:
    languages: dict[Language, list[tuple[int, Alignment]]] = defaultdict(list)
    for i in rng.permutation(len(alignments)).tolist():
        if (aligned := alignments[i]) is not None and speech.utterances[i].language != ENGLISH:
            languages[speech.utterances[i].language].append((i, aligned))
    for spoken in languages.values():
        held_out = [(i, aligned) for i, aligned in spoken if speech.utterances[i].held_out]
        hours = np.cumsum([speech.utterances[i].length for i, _ in held_out]) / RATE / 3600
        heard = held_out[: np.searchsorted(hours, MOST_HOURS)]
        said = b"".join(word for _, aligned in heard for word in _words(aligned))
        words = dict.fromkeys(word for _, aligned in spoken[:KEYWORDS] for word in _words(aligned))
        unsaid = [word for word in words if len(word) in LENGTHS and word not in said][:KEYWORDS]
        if heard and unsaid:
            rows = np.concatenate([frame_costs(model, speech.samples(i)) for i, _ in heard])
            yield ForeignTrial(rows, [tuple(PHONES[phone] for phone in word) for word in unsaid])


def _shift(model: Model, trials: Sequence[ForeignTrial], anywhere: bool, allowed: int) -> float:
    """The height above their thresholds that `allowed` impostors reach."""
    strictness, heights = for_other_languages(model.strictness(anywhere), shift=0), []
    for trial in trials:
        thresholds, floors = (
            np.array(
                [p.raw_threshold for p in strictness.settings_for_all([([k], rate) for k in trial.keywords])]
            )
            for rate in (FITTED_RATE, RATES[-1])
        )
        peaks = find_peaks(model, trial.rows, trial.keywords, anywhere, floors)
        heights += (peaks.raw - thresholds[peaks.pronunciation]).tolist()
    return sorted(heights, reverse=True)[min(allowed, len(heights) - 1)] if heights else 0.0


def fit_foreign(
    sections: Mapping[str, bytes], speech: Speech, alignments: Alignments, seed: int
) -> dict[str, bytes]:
    """A calibrated model's sections, with LANG added if enough held-out speech is in other languages."""
    if (model := Model(sections)).phones != PHONES:  # the trigram of other languages has only those
        return dict(sections)
    trials = list(_trials(np.random.default_rng(seed), model, speech, alignments))
    keyword_hours = sum(len(trial.keywords) * len(trial.rows) for trial in trials) * model.step_seconds / 3600
    if (allowed := round(FITTED_RATE * keyword_hours)) < LEAST_ALARMS:
        return dict(sections)
    return {
        **sections,
        **foreign_section(*(_shift(model, trials, anywhere, allowed) for anywhere in (False, True))),
    }
