"""A voice that is much fainter than the caller's, such as a television's, is as good as a pause."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chords import chord_model, down, level_hearing_chord_model, play
from earmark import Model, Spotter
from earmark.runtime import FEATURES, find_peaks, frame_costs
from earmark.runtime.model import SCOUT_TAG
from earmark.words import pronounce

MODEL = level_hearing_chord_model()
TALK = "and then they went away"


def features(*before, model=MODEL, gain=1):
    rows = frame_costs(model, (gain * play(0.5, *before, "computer", 0.5)).astype(np.int16))
    return dict(
        zip(FEATURES, find_peaks(model, rows, pronounce("computer"), keep=1).features[0], strict=True)
    )


def test_prominence_grows_as_the_other_voice_fades():
    loud, middling, faint = (features(down(decibels, TALK)) for decibels in (0, 10, 20))
    assert max(loud["pause"], middling["pause"], faint["pause"]) < 0.2
    assert loud["prominence"] < 0.25
    assert middling["prominence"] == pytest.approx(0.5, abs=0.15)
    assert faint["prominence"] == pytest.approx(features(1)["prominence"], abs=0.05)


@settings(max_examples=15)
@given(st.floats(0, 30), st.floats(0.1, 3))
def test_prominence_does_not_depend_on_the_gain(decibels, gain):
    usual, changed = (features(down(decibels, TALK), gain=each) for each in (1, gain))
    assert changed["prominence"] == pytest.approx(usual["prominence"], abs=0.05)


def test_rows_without_levels_have_only_the_pause():
    found = features(down(20, TALK), model=chord_model())
    assert found["prominence"] == found["pause"] < 0.2


@pytest.mark.parametrize(("decibels", "events"), [(0, 0), (10, 0), (20, 1)])
def test_a_negation_counts_unless_it_is_another_voice(decibels, events):
    said = play(1, down(decibels, "don't"), 0.1, "start the pump", 1)
    assert len(Spotter("start the pump", MODEL).process(said)) == events


def test_stored_rows_and_a_scout_give_the_same_score():
    said = play(4, down(10, TALK), "computer", 1)
    scouted = Spotter("computer", Model(MODEL.sections | {SCOUT_TAG: MODEL.table}))
    (live,), (woken,) = Spotter("computer", MODEL).process(said), scouted.process(said)
    (stored,) = Spotter("computer", MODEL).search_rows(frame_costs(MODEL, said))
    assert SCOUT_TAG.encode() in scouted.tables.keywords
    assert live.score == stored.score == pytest.approx(woken.score, abs=0.02)
