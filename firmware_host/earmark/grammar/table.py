"""Makes the table that edge/src/commands/commands.h reads, from an automaton of labels."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from earmark.grammar.acoustics import Speller, cost, pool_members
from earmark.grammar.automaton import Automaton
from earmark.grammar.calibration import PAUSE_STEEPNESS, CommandCalibration
from earmark.grammar.graph import Beam, GraphTooLargeError
from earmark.grammar.labels import Label
from earmark.grammar.misfits import misfit_fields, saturated
from earmark.grammar.sentences import TAIL, meaning_of, sentence_graph, sound_of
from earmark.grammar.tuning import Following, Tuning
from earmark.runtime.constants import DB, MAX_SENTENCE_LABELS, NAT, SCORE_ONE
from earmark.runtime.container import fields, pack
from earmark.runtime.model import Model
from earmark.words import ENGLISH, Language

END_ERROR_MS = 50  # a frame's window, and the error of a sentence's end
COUNTS = np.arange(256)  # of phones or words, by which the tests' tables are indexed


def _filler(model: Model, tuning: Tuning) -> bytes:
    speller = Speller(model, tuning.acoustic)
    graph = speller.graph
    between, silence = graph.junction(), speller.silence()
    graph.arc(between, silence)
    graph.arc(silence, between)
    for phone in model.phones[1:]:
        for end in speller.phone([between], phone, cost(tuning.filler_phone)):
            graph.arc(end, between)
    return graph.pack(between, Beam(cost(2 * tuning.filler_phone + 2), max_tokens=24, max_marks=1))


def _waits(model: Model, tuning: Tuning) -> bytes:
    def steps(milliseconds: int) -> int:
        return milliseconds // (10 * model.step_frames)

    short = max(steps(tuning.answer_ms - END_ERROR_MS) - model.delay, 1)
    longer = tuning.hesitation_ms, tuning.ending_ms, tuning.patience_ms, tuning.negation_ms
    return fields(steps(tuning.pause_ms), short, *map(steps, longer))


def _following(model: Model, rule: Following) -> bytes:
    fading = rule.fading_db_per_second * model.step_seconds
    levels = rule.over_room_db, rule.under_caller_db, rule.faint_db, rule.floor_over_room_db, fading
    per_db, faint = (cost(nats * model.step_frames / 3) for nats in (rule.silence_per_db, rule.faint_cost))
    return fields(*(round(DB * level) for level in levels), per_db, round(256 * rule.loud_weight), faint)


def _tests(
    calibration: CommandCalibration, threshold: float, labels: Sequence[Label], language: Language
) -> bytes:
    ease = 0 if language.code == ENGLISH.code else calibration.foreign_ease
    by_count = NAT * calibration.least_gain(COUNTS, ease), SCORE_ONE * calibration.word_allowance(COUNTS)
    return fields(
        round(256 * calibration.slope),
        *map(cost, (ease, calibration.before, calibration.after, calibration.lead)),
        round(SCORE_ONE * threshold),
        *map(saturated, by_count),
        np.minimum(word_lengths(labels, language), COUNTS[-1]).astype(np.uint8),
    )


def word_lengths(labels: Sequence[Label], language: Language) -> list[int]:
    """The phones of each label's word; 0 if it has none."""
    return [len(language.pronounce(label.word)[0]) if label.word else 0 for label in labels]


def commands_table(
    automaton: Automaton,
    labels: Sequence[Label],
    language: Language,
    model: Model,
    tuning: Tuning,
    calibration: CommandCalibration,
    fa_per_hour: float,
    max_tokens: int,
) -> bytes:
    threshold = calibration.threshold(fa_per_hour)
    calibration = calibration.passable(threshold)
    numbers = {label: number for number, label in enumerate(labels)}

    def packed(is_lean: bool) -> bytes:
        graph = sentence_graph(automaton, numbers, language, model, tuning, calibration, is_lean)
        tokens = min(len(graph), max_tokens)
        beam = Beam(cost(tuning.slack + tuning.reserve), tokens, max_marks=tokens + MAX_SENTENCE_LABELS)
        return graph.pack(len(automaton) - 1, beam)

    sentences = b""
    with suppress(GraphTooLargeError):
        sentences = packed(is_lean=False)
    loosened = max(-threshold, 0) / calibration.slope / PAUSE_STEEPNESS
    intrusion, doubt = calibration.before + loosened + tuning.intrusion, tuning.doubt * model.step_frames / 3
    costs = tuning.slack, tuning.reserve, tuning.rivalry, intrusion, doubt, tuning.least_speech
    parts = [
        fields(model.step_frames, len(model.phones), model.columns),
        Speller(model, tuning.acoustic).heads(),
        fields(*map(cost, costs)),
        _waits(model, tuning),
        _following(model, tuning.following),
        fields(pool_members(model, language), len(labels)),
        misfit_fields(model),
        _tests(calibration, threshold, labels, language),
        _filler(model, tuning),
        sentences or packed(is_lean=True),
        fields(
            np.array([(meaning_of(label), sound_of(label, language)) for label in labels], np.uint16), TAIL
        ),
    ]
    return pack({"CMDS": b"".join(parts)})
