"""`earmark explain` answers "why did it not fire?"."""

import re
from pathlib import Path

import numpy as np
import pytest
import soundfile


def tries(earmark, *arguments):
    return earmark("explain", "--json", *arguments).report["keywords"][0]["tries"]


def test_it_agrees_with_spot(earmark, record):
    record("a.wav", "smart mirror", 1, "banana", 1, "smart", 0.15, "mirror")
    events = earmark("spot", "-k", "smart mirror", "--json", "a.wav").events
    fired = sorted(
        (t for t in tries(earmark, "-k", "smart mirror", "a.wav") if t["fired"]), key=lambda t: t["start"]
    )
    assert len(events) == 2
    for event, attempt in zip(events, fired, strict=True):
        assert attempt["score"] == pytest.approx(event["score"], abs=0.001)
        assert attempt["start"] == pytest.approx(event["start"], abs=0.07)


def test_a_miss_shows_the_phones_heard_and_a_setting_that_would_fire(earmark, record, slur):
    record("a.wav", slur("computer"))
    best = tries(earmark, "-k", "computer", "a.wav")[0]
    assert not best["fired"] and best["score"] < best["threshold"]
    assert [phone for phone, confidence in best["wanted"] if confidence < 0.5] == ["AH", "M"]
    text = earmark("explain", "-k", "computer", "a.wav").out
    assert " P Y UW T ER" in text and "computer: did not fire" in text
    setting = re.search(r"fa-per-hour (\S+) would", text)[1]
    assert earmark("spot", "-k", "computer", "--fa-per-hour", setting, "a.wav").out


@pytest.mark.parametrize(
    ("keywords", "why"),
    [
        (["computer", "computer lights"], "'computer lights' fired there"),
        (["computer; not: computers"], "decoy"),
    ],
)
def test_a_good_score_that_was_overruled_says_by_what(earmark, record, keywords, why):
    said = "computers" if why == "decoy" else "computer lights"
    best = tries(earmark, *(f"-k{keyword}" for keyword in keywords), record("a.wav", said))[0]
    assert best["score"] > best["threshold"] and not best["fired"]
    assert why in best["why"]


def test_a_long_recording_is_explained_a_part_at_a_time(earmark, record):
    record("a.wav", 125, "computer")
    assert "at most 120 s" in earmark("explain", "-k", "computer", "a.wav").errors[0]
    assert "only 126.92 s long" in earmark("explain", "-k", "computer", "--start", 200, "a.wav").errors[0]
    assert "only 126.92 s long" in earmark("explain", "-k", "computer", "--start", 1e308, "a.wav").errors[0]
    best = tries(earmark, "-k", "computer", "--start", 124, "--end", 126.8, "a.wav")[0]
    assert best["fired"] and best["start"] == pytest.approx(125.6, abs=0.07)


@pytest.mark.parametrize(
    ("samples", "note"),
    [
        (np.zeros(1), "silent"),
        (np.tile([0, 0.001], 4000), "very faint"),
        (np.tile([1.0, -1], 4000), "clipped"),
    ],
)
def test_a_bad_level_is_pointed_out(earmark, samples, note):
    soundfile.write("a.wav", samples, 16000)
    assert note in earmark("explain", "-k", "computer", "a.wav").out.splitlines()[-1]


def test_it_draws_a_picture_but_never_over_a_recording(earmark, record):
    before = Path(record("a.wav", "computer")).read_bytes()
    assert earmark("explain", "-k", r"$\x$; say: computer", "--plot", "why.svg", "a.wav").status == 0
    assert all(label in Path("why.svg").read_text() for label in ("kHz", "Confidence", "threshold", r"$\x$"))
    assert earmark("explain", "-k", "computer", "--plot", "a.wav", "a.wav").status == 2
    assert Path("a.wav").read_bytes() == before
