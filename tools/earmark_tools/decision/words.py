"""Fits the margins of the word test, so that it refuses a set share of true calls and no more."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from earmark import Keyword
from earmark.runtime import Model, find_peaks, pronounce_keywords
from earmark.runtime.peaks import rival_leads
from earmark.runtime.rivals import Kind, RivalWeights, rivals_of, rules_section
from earmark.strictness.prediction import DEFAULT_FA_PER_HOUR, Strictness
from earmark.words import ENGLISH
from earmark_tools.decision.streams import Call

# The CTC head tells best which sounds were said, and the frame head whether any were.
RULES = {
    Kind.OTHER: RivalWeights(0.12, frame_weight=0, phone_cost=0, step_cost=0, onset_cost=0, margin=4),
    Kind.ABSENT: RivalWeights(0.12, frame_weight=0.4, phone_cost=2, step_cost=1, onset_cost=0, margin=8),
    Kind.CONTRARY: RivalWeights(0.6, frame_weight=0.4, phone_cost=0, step_cost=0.6, onset_cost=8, margin=0),
    Kind.NEGATION: RivalWeights(0.9, frame_weight=0.4, phone_cost=1, step_cost=0.5, onset_cost=4, margin=0),
    Kind.BETWEEN: RivalWeights(0.12, frame_weight=0.4, phone_cost=0, step_cost=0.3, onset_cost=0, margin=8),
}
# Phrases cut from sentences are slurred, so careful calls lose less. A contrary has no margin: it is as
# likely to be said as the keyword is. A negation is tried on phrases that follow another word at once.
REFUSED = {Kind.OTHER: 0.03, Kind.ABSENT: 0.03, Kind.NEGATION: 0.015, Kind.BETWEEN: 0.02}
LEAST_CALLS = 100  # with fewer, a rule keeps the margin above


def fit_words(sections: Mapping[str, bytes], calls: Sequence[Call]) -> dict[str, bytes]:
    """Section WORD, for a model that has all the others. The test needs a CTC head."""
    model = Model({**sections, **rules_section(list(RULES.values()))})
    if not model.has_ctc:
        return {}
    needed: dict[Kind, list[float]] = {kind: [] for kind in REFUSED}
    strictness = model.strictness()
    for call in calls:
        for kind, margin in _margins_needed(model, strictness, call):
            needed[kind].append(margin)
    margins = {
        kind: max(float(np.quantile(needed[kind], 1 - share)), 0)
        for kind, share in REFUSED.items()
        if len(needed[kind]) >= LEAST_CALLS
    }
    return rules_section(
        [replace(rule, margin=margins.get(kind, rule.margin)) for kind, rule in RULES.items()]
    )


def _margins_needed(model: Model, strictness: Strictness, call: Call) -> Iterator[tuple[Kind, float]]:
    """The least margin of each kind that lets the call through, if its score does."""
    trials = [(call.words, (Kind.OTHER, Kind.ABSENT, Kind.BETWEEN)), (call.words[1:], (Kind.NEGATION,))]
    for words, kinds in trials[
        : 1 if any(call.words[0] == phrase[-1] for phrase in ENGLISH.negations) else 2
    ]:
        (keyword,) = pronounce_keywords(model, [Keyword(" ".join(words))])
        spaced, points = keyword.spaced(), strictness.settings(keyword.pronunciations, DEFAULT_FA_PER_HOUR)
        floors = np.array([point.raw_threshold for point in points])
        peaks, each = find_peaks(model, call.rows, spaced, floors=floors), []
        for which, start, end in zip(peaks.pronunciation, peaks.start, peaks.end, strict=True):
            rivals = [r for r in rivals_of(model, keyword, spaced[which], False) if r.kind in kinds]
            leads = rival_leads(model, call.rows, int(start), int(end), spaced[which], rivals)
            each.append(dict(sorted((r.kind, lead / r.size) for r, lead in zip(rivals, leads, strict=True))))
        for kind in kinds:
            if margins := [margins[kind] for margins in each if kind in margins]:
                yield kind, min(margins)
