"""The ROC's figures, their intervals, and the marking of detections."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark_tools.evaluation.matching import Detection, Span, Truth, find_keywords, mark
from earmark_tools.evaluation.measures import (
    Estimate,
    Grouping,
    Scores,
    at_least_wilson,
    bootstrap,
    bootstrap_ratio,
    detection_rate,
    figure_of_merit,
)


def scores(true, false, hours):
    return Scores(np.array(true, float), np.array(false, float), hours)


def test_the_figure_of_merit_of_a_worked_example():
    # Half an hour allows 0, 1, 1, 2, 2, 3, 3, 4, 4, 5 false alarms, and so 1, 2, 2, 2, 2, 3, 3, 3, 3, 3 hits.
    assert figure_of_merit(scores([9, 7, 4, -np.inf], [8, 6, 5], 0.5)) == pytest.approx(100 * 24 / 40)


@given(
    st.lists(st.integers(0, 9), min_size=1),
    st.lists(st.integers(0, 9)),
    st.integers(1, 5),
    st.integers(0, 9),
)
def test_the_detection_rate_is_the_best_of_any_threshold_within_the_rate(true, false, hours, rate):
    fair = [t for t in range(11) if sum(score >= t for score in false) <= rate * hours]
    best = max(np.mean(np.array(true) >= t) for t in fair)
    assert detection_rate(scores(true, false, hours), rate) == pytest.approx(best)


def test_the_interval_is_as_wide_as_theory_says():
    clips = scores([1] * 300 + [-np.inf] * 100, [], 4)
    (found,) = bootstrap(clips, Grouping(np.arange(400), np.arange(0), np.full(400, 0.01)), [figure_of_merit])
    assert found.value == 75
    assert found.high - found.low == pytest.approx(2 * 196 * math.sqrt(0.75 * 0.25 / 400), rel=0.15)


def test_clips_of_few_speakers_give_a_wider_interval():
    speakers = bootstrap_ratio([0, 0, 0, 100], [100] * 4)
    clips = bootstrap_ratio([0] * 300 + [1] * 100, [1] * 400)
    assert speakers.value == clips.value == 0.25
    assert speakers.high - speakers.low > 5 * (clips.high - clips.low)


def test_ten_hits_of_ten_do_not_claim_certainty():
    widened = at_least_wilson(Estimate(100, 100, 100), 10)
    assert (widened.low, widened.high) == pytest.approx((72.25, 100), abs=0.01)


def timed(text):
    return [Span(word, i, i + 1) for i, word in enumerate(text.split())]


def test_keywords_are_found_in_a_transcript_however_either_is_typed():
    truth = find_keywords(["Channel 4", "café"], timed("CHANNEL FOUR at the Cafe, channel five"))
    assert truth == Truth([Span("Channel 4", 0, 2), Span("café", 4, 5)], [])


def test_a_longer_word_excuses_a_detection_only_if_it_sounds_the_keyword():
    truth = find_keywords(["go"], timed("ago got go"))
    marks = mark([Detection("go", i, i + 1, 1.0) for i in range(3)], truth)
    assert [detection.start for _, detection in marks.found] == [2]
    assert [alarm.start for alarm in marks.false_alarms] == [1]


def test_a_near_match_hides_no_true_one_and_an_unpronounceable_word_stops_nothing():
    assert find_keywords(["go go"], timed("ago go go")).said == [Span("go go", 1, 3)]
    assert find_keywords(["go"], timed("go" + "o" * 60)) == Truth([], [])


def test_a_detection_counts_once_and_only_in_the_right_place():
    truth = find_keywords(["one", "two"], timed("one two one"))
    weaker, better = Detection("one", 0, 0.5, 1.0), Detection("one", 0.2, 1.1, 2.0)
    misplaced = Detection("two", 2, 3, 3.0)
    marks = mark([weaker, better, misplaced], truth)
    assert marks.false_alarms == [misplaced, weaker]
    assert marks.scores(1).true.tolist() == [2, -np.inf, -np.inf]


def test_without_times_the_best_detections_are_taken_for_the_occurrences():
    truth = find_keywords(["stop"], [Span("Stop, I said: stop!")])
    marks = mark([Detection("stop", i, i + 1, i) for i in range(3)], truth).scores(1)
    assert (marks.true.tolist(), marks.false.tolist()) == ([2, 1], [0])
