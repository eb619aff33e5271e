"""Every word of a keyword must beat its rivals. In the language of chords, what was said is known exactly."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chords import chord_model, play, word_testing_chord_model
from earmark import EarmarkError, Model, Spotter
from earmark.phones import PHONES, SILENCE
from earmark.runtime import frame_costs, pronounce_keywords
from earmark.runtime.constants import NAT
from earmark.runtime.container import pack, unpack
from earmark.runtime.engine import Engine
from earmark.runtime.peaks import rival_leads
from earmark.runtime.rivals import FILLER, Kind, Rival, read_rules, rivals_of
from earmark.words import parse_keyword
from earmark_tools.advice.explanation import Excerpt, explain
from earmark_tools.decision.streams import Call
from earmark_tools.decision.words import RULES, fit_words

MODEL = word_testing_chord_model()
UNTESTED = Model({tag: data for tag, data in MODEL.sections.items() if tag != "WORD"})
NEAR_MISSES = [
    ("switch on the lamp", "switch off the lamp", '"on" sounded more like "off"'),
    ("switch on the lamp", "don't switch on the lamp", '"don\'t" was heard before it'),
    ("switch on the lamp", "never switch on the lamp", '"never" was heard before it'),
    ("lock the garden door", "unlock the garden door", '"lock" sounded more like "unlock"'),
    ("unplug the kitchen heater", "plug the kitchen heater", '"unplug" sounded more like "plug"'),
    ("kitchen heater start", "kitchen heater restart", '"start" sounded more like "restart"'),
    ("hey kitchen computer", "kitchen computer", '"hey" was not heard'),
    ("kitchen computer go", "kitchen computer", '"go" was not heard'),
    ("bedroom fan speed two", "bedroom fan speed six", '"two"'),
    ("turn on the lamp", "turn on the big lamp", '"lamp"'),
    ("turn on the bedroom lamp", "turn on the bathroom lamp", '"bedroom" sounded more like "bathroom"'),
]


def fired(keywords, *said, model=MODEL, **options):
    spotter = Spotter(keywords, model, **options)
    return [event.keyword for event in spotter.process(play(1.0, *said, 0.6)) + spotter.flush()]


@pytest.mark.parametrize("keyword, said, objection", NEAR_MISSES)
def test_a_phrase_that_scores_well_enough_is_refused_for_one_word(keyword, said, objection):
    assert fired(keyword, said, model=UNTESTED) == [keyword]
    assert fired(keyword, said) == []
    assert fired(keyword, keyword) == fired(keyword, "computer", keyword, "please") == [keyword]
    (story,) = explain(Excerpt(play(1.0, said, 0.6)), [parse_keyword(keyword)], MODEL).keywords
    assert objection in story.tries[0].why


def test_a_negation_reaches_over_a_short_pause_but_not_into_a_search_of_running_speech():
    assert fired("start the pump", "don't", 0.4, "start the pump") == []
    assert fired("start the pump", "don't", 1.5, "start the pump") == ["start the pump"]
    assert fired("start the pump", "don't start the pump", anywhere=True) == ["start the pump"]


def test_a_doubted_phrase_silences_no_other_keyword_and_no_later_saying():
    assert fired(["hey kitchen computer", "computer"], "kitchen computer") == ["computer"]
    assert fired("fan on", "fan off", 0.1, "fan on") == ["fan on"]
    assert fired("kitchen computer go", "kitchen computer", 0.3, "go") == ["kitchen computer go"]


def test_a_doubted_phrase_is_a_near_miss():
    spotter = Spotter("switch on the lamp", MODEL, near_margin=20)
    events = spotter.process(play(1.0, "switch off the lamp", 0.6))
    assert {event.kind for event in events} == {"near_miss"}


@pytest.mark.parametrize(
    "line, words",
    [
        ("hey siobhan; phones: HH EY SH IH V AA N", [("hey", 0, 2), ("siobhan", 2, 5)]),
        ("lamp; say: switch on", [("switch", 0, 4), ("on", 4, 2)]),
        ("世界; phones: M IY R", []),
        ("good morning; phones: Y OW", []),
    ],
)
def test_words_are_found_in_pronunciations_of_the_users_own(line, words):
    (keyword,) = pronounce_keywords(MODEL, [parse_keyword(line)])
    rivals = rivals_of(MODEL, keyword, keyword.spaced()[0], False)
    assert [(r.word, r.first, r.replaced) for r in rivals if r.kind == Kind.OTHER and not r.instead] == words


def reference_cost(rows, phones, rule):
    """The best path in nats, state by state, through a filler, the phones and a filler."""
    frames = rule.frame_weight * (rows[:, :40] - rows[:, :40].min(axis=1, keepdims=True))
    spikes, blank = rows[:, 40:80], rows[:, 80]
    filler = np.minimum(
        blank + np.minimum(rule.step_cost, frames[:, 0]),
        spikes[:, 1:].min(axis=1) + rule.phone_cost + rule.step_cost,
    )

    def best(first, onset):
        states = [(first, True)]  # each one's costs, and whether it may be skipped
        for phone in (*phones, FILLER):
            if phone in (FILLER, SILENCE):
                states.append((filler if phone == FILLER else blank + frames[:, 0], True))
            else:
                own, spike = frames[:, PHONES.index(phone)], spikes[:, PHONES.index(phone)]
                states += [(own + blank, True), (own + spike, False), (own + blank, True)]

        @functools.cache
        def rest(t, i, is_used):
            if i == len(states):
                return 0 if t == len(rows) else np.inf
            costs, is_optional = states[i]
            stay = costs[t] + rest(t + 1, i, True) if t < len(rows) else np.inf
            return min(stay, rest(t, i + 1, False) if is_used or is_optional else np.inf)

        return onset + rest(0, 0, False)

    return min(best(blank + frames[:, 0], 0), best(filler, rule.onset_cost))


@given(st.integers(0, 2**32), st.sampled_from(Kind), st.sampled_from([(), (FILLER,), ("S",), ("Z", "UW")]))
def test_leads_are_those_of_the_best_paths(seed, kind, instead):
    rows = np.random.default_rng(seed).integers(0, 120, (20, 81), np.uint8)
    silence = np.full((40, 81), 255, np.uint8)
    silence[:, [0, 80]] = 0
    own, rule = ("HH", "EY", SILENCE, "B", "AA", "T"), read_rules(MODEL.sections)[kind]
    (lead,) = rival_leads(MODEL, rows, 0, len(rows), own, [Rival(kind, 0, 2, instead, 1, "hey")])
    heard = np.concatenate([silence[: round(rule.lead_seconds / MODEL.step_seconds)], rows]) / NAT
    stored = type(rule)(*(round(16 * value) / 16 for value in vars(rule).values()))
    expected = reference_cost(heard, own, stored) - reference_cost(heard, (*instead, *own[2:]), stored)
    assert lead == pytest.approx(expected, abs=1 / NAT)


def test_margins_are_fitted_to_let_true_calls_through():
    rng, words = np.random.default_rng(0), ("good", "morning", "kitchen")
    clear = frame_costs(MODEL, play(0.6, " ".join(words), 0.4))

    def margin(noise):
        blurred = (np.minimum(clear + rng.uniform(0, noise, clear.shape), 255) for _ in range(100))
        calls = [Call(words, rows.astype(np.uint8)) for rows in blurred]
        return read_rules(fit_words(UNTESTED.sections, calls))[Kind.OTHER].margin

    assert margin(0) < margin(100) < RULES[Kind.OTHER].margin


def test_a_model_without_the_test_compiles_no_rivals_and_a_damaged_one_is_refused():
    assert list(unpack(Spotter("fan on", chord_model()).tables.keywords)) == ["KEYS"]
    with pytest.raises(EarmarkError, match="damaged"):
        Spotter("fan on", Model(MODEL.sections | {"WORD": b"\xff" * len(MODEL.sections["WORD"])}))


@given(st.data())
def test_damaged_rivals_are_refused_or_harmless(data):
    sections, rows = compiled()
    damaged = bytearray(sections["RIVL"])
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    try:
        engine = Engine(MODEL, pack(sections | {"RIVL": bytes(damaged)}), ["fan on"])
    except EarmarkError as error:
        assert "cannot take these keywords" in str(error)
    else:
        assert len(engine.search_rows(rows)) <= 1


@functools.cache
def compiled():
    return unpack(Spotter("fan on", MODEL).tables.keywords), frame_costs(MODEL, play(0.3, "fan on", 0.3))
