"""Why speech was or was not taken for a command: the nearest sentence, and the test that it failed."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from earmark import Event, Spotter
from earmark.event import Sentence
from earmark.grammar import Grammar
from earmark.grammar.calibration import calibration_section, read_calibration
from earmark.grammar.labels import DECOY, NEGATION, STRAY
from earmark.grammar.tuning import tuning_for
from earmark.runtime.engine import Engine
from earmark_tools.advice.explanation import Excerpt

NOTHING_NEAR = "no whole sentence of the grammar came near it"
UNCLEAR = "as a whole it was too unclear"
NO_STRAYS = 100  # nats


@dataclass(frozen=True)
class ExplainedSpeech:
    """Some speech. Times are seconds into the file."""

    start: float
    end: float
    understood: bool
    why: str = ""  # if it was not
    words: list[tuple[str, float]] = field(default_factory=list)  # of the nearest sentence, with their scores
    doubted: str | None = None  # the word that failed its test
    intent: str | None = None  # these three only if it was understood
    slots: dict[str, Any] = field(default_factory=dict)
    confidence: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class GrammarExplanation:
    threshold: float
    utterances: list[ExplainedSpeech]


def _weakest(sentence: Sentence, grammar: Grammar) -> tuple[float, str, str | None]:
    """The lowest score of a part, what its test failing means, and the word that it blames."""
    tests: list[tuple[float, str, str | None]] = [
        (sentence.before, "there was other speech just before it", None),
        (sentence.after, "there was other speech just after it", None),
    ]
    word, labels = None, [grammar.labels[number] for number in sentence.labels]
    for place, (label, fit, lead) in enumerate(zip(labels, sentence.fits, sentence.leads, strict=True)):
        word = label.word or word
        if label == NEGATION:
            tests.append((-math.inf, "it was negated", word))
        elif label == DECOY and labels[place + 1] == STRAY:
            tests.append((-math.inf, f"a further word was heard after {word!r}", word))
        elif label == DECOY:
            decoy = labels[place + 1].word
            tests.append((-math.inf, f"{decoy!r} was heard, and the grammar lacks that word there", decoy))
        else:
            tests.append((fit, f"{word!r} was doubted: other words may have been said there", word))
            tests.append(
                (
                    lead,
                    f"another choice or a further word, at or before {word!r}, sounded nearly as likely",
                    word,
                )
            )
    return min(tests, key=lambda test: test[0])


def _nearest(excerpt: Excerpt, spotter: Spotter, grammar: Grammar) -> list[Event]:
    """With no stray syllables, by which any sentence could come near."""
    model = spotter.model
    sections = model.sections | calibration_section(
        replace(read_calibration(model.sections), stray=NO_STRAYS)
    )
    table = grammar.table(sections, tuning_for(model).widened())
    engine = Engine(model, grammar=table, interpret=grammar.understand)
    engine.not_understood = True
    return [event for event in engine.process(excerpt.samples) + engine.flush() if event.sentence]


def explain_commands(excerpt: Excerpt, spotter: Spotter, fa_per_hour: float) -> GrammarExplanation:
    """What a fresh spotter with a grammar makes of each utterance that it hears while that is open."""
    grammar, utterances = spotter.grammar, []
    assert grammar
    threshold = read_calibration(spotter.model.sections).threshold(fa_per_hour)
    spotter.not_understood = True
    nearest = _nearest(excerpt, spotter, grammar)
    for event in spotter.process(excerpt.samples) + spotter.flush():
        if event.kind not in ("command", "not_understood"):
            continue
        overlapping = (near.sentence for near in nearest if near.start < event.end and near.end > event.start)
        sentence = event.sentence or next(overlapping, None)
        times = round(excerpt.start + event.start, 2), round(excerpt.start + event.end, 2)
        if sentence is None:
            utterances.append(ExplainedSpeech(*times, False, NOTHING_NEAR))
            continue
        scored = zip((grammar.labels[n].word for n in sentence.labels), sentence.fits, strict=True)
        words = [(word, round(fit, 1)) for word, fit in scored if word]
        if event.kind == "command":
            confidence = event.as_dict()["confidence"]
            utterances.append(
                ExplainedSpeech(*times, True, "", words, None, event.intent, event.slots, confidence)
            )
        else:
            score, why, word = _weakest(sentence, grammar)
            if score < threshold:
                utterances.append(ExplainedSpeech(*times, False, why, words, word))
            else:
                utterances.append(ExplainedSpeech(*times, False, UNCLEAR, words))
    return GrammarExplanation(round(threshold, 2), utterances)
