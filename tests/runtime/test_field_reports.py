"""Ways in which other spotters were reported to fail, tried on the shipped model at its defaults."""

import functools
import io
import shutil
import subprocess

import numpy as np
import pytest
import soundfile
from scipy.signal import butter, lfilter

from earmark import Spotter, load_model
from earmark.runtime import frame_costs

RATE = 16_000
WORD = "computer"


@pytest.fixture(scope="module")
def clip(root):
    """The keyword of the demo clip, alone."""
    samples, _ = soundfile.read(root / "models" / "demo.flac", dtype="int16")
    (event,) = Spotter(WORD).process(samples)
    return samples[event.start_sample - 1600 : event.end_sample + 800] / 2.0


@functools.cache
def fresh(*keywords):
    return Spotter(keywords or WORD)


def pcm(*parts):
    """Joins samples and seconds of silence."""
    joined = np.concatenate([part if np.ndim(part) else np.zeros(round(part * RATE)) for part in parts])
    return joined.clip(-32768, 32767).astype(np.int16)


def heard(*parts, keywords=()):
    spotter = fresh(*keywords).copy()
    return spotter.process(pcm(*parts)) + spotter.flush()


def seconds(length):
    return np.arange(round(length * RATE)) / RATE


def hiss(length, level):
    return np.random.default_rng(0).standard_normal(round(length * RATE), np.float32) * level


def test_a_clip_then_reset_then_silence_is_one_event(clip):
    spotter = fresh().copy()
    events = spotter.process(pcm(0.5, clip, 0.3))
    spotter.reset()
    assert len(events + spotter.process(pcm(3.0)) + spotter.flush()) == 1


def test_a_keyword_drawn_out_is_one_event(clip):
    window = np.hanning(641)[:-1]
    slow, follows = np.zeros(2 * len(clip)), 0
    for at in range(
        0, round(1.7 * (len(clip) - 1200)), 320
    ):  # overlap-add, each piece in phase with the last
        near = clip[round(at / 1.7) :][:840]
        best = round(at / 1.7) + np.correlate(near, clip[follows:][:640]).argmax()
        slow[at : at + 640] += window * clip[best:][:640]
        follows = best + 320
    (plain,), (drawn,) = heard(0.5, clip, 1.0), heard(0.5, slow, 1.0)
    assert drawn.end - drawn.start > 1.4 * (plain.end - plain.start)


def test_a_keyword_said_twice_is_two_events(clip):
    assert len(heard(0.5, clip, 0.35, clip, 0.5)) == 2  # with the clip's margins, half a second apart


NOT_SPEECH = {
    "zeros": lambda rng: np.zeros(RATE),
    "hiss": lambda rng: rng.standard_normal(RATE, np.float32) * 10 ** rng.uniform(0, 4),
    "hum": lambda rng: (
        np.sin(2 * np.pi * rng.choice([50, 60]) * seconds(1)).clip(-0.8, 1) * 10 ** rng.uniform(1, 4)
    ),
    "clicks": lambda rng: np.bincount(rng.integers(RATE, size=8), rng.normal(0, 15_000, 8), RATE),
}


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_half_an_hour_of_each_kind_of_nothing_gives_no_event(kind):
    spotter, rng = fresh(WORD, "alexa", "jarvis", "stop").copy(), np.random.default_rng(0)
    sounds = [pcm(NOT_SPEECH[kind](rng)) for _ in range(40)]
    for _ in range(180):
        assert spotter.process(np.tile(np.roll(sounds[rng.integers(40)], rng.integers(RATE)), 10)) == []


def test_a_clip_over_a_fan_that_changes_speed_is_detected(clip):
    speed = np.interp(seconds(6), [0, 3.5, 4.5, 6], [1, 1, 2, 2])
    blades = sum(np.sin(2 * np.pi * k * np.cumsum(70 * speed) / RATE) / k for k in range(1, 8))
    fan = speed * (lfilter(*butter(1, 600, fs=RATE), hiss(6, 3)) + blades / 2)
    fan *= clip.std() / fan[4 * RATE : 5 * RATE].std() / 4
    fan[4 * RATE :][: len(clip)] += clip
    assert len(heard(fan)) == 1


def test_a_clip_just_after_a_beep_is_detected(clip):
    assert len(heard(0.5, 25_000 * np.sin(2 * np.pi * 1000 * seconds(0.2)), clip, 0.5)) == 1


def test_a_clip_after_ten_minutes_of_quiet_is_detected(clip):
    (event,) = heard(np.tile(hiss(10, 3), 60), clip, 0.5)
    assert event.start == pytest.approx(600.1, abs=0.1)


def test_a_soft_clip_after_loud_music_that_stops_is_detected(clip):
    rng, time = np.random.default_rng(0), seconds(0.25)
    chords = 110 * 2 ** (rng.integers(0, 36, (80, 4, 1)) / 12)
    notes = ((chords * time % 1) - 0.5).sum(axis=1) * np.exp(-3 * time)
    assert len(heard(25_000 * notes.ravel(), 0.4, clip / 8, 0.5)) == 1


def test_one_clip_500_times_at_shifting_offsets_is_found_each_time_at_the_right_place(clip):
    spotter, (plain,) = fresh().copy(), heard(0.5, clip, 0.5)
    for i in range(500):
        spotter.process(pcm((4000 + 37 * i % 961) / RATE))
        start = spotter.position / RATE - 0.5
        (event,) = spotter.process(pcm(clip, 0.4))
        assert event.start - start == pytest.approx(plain.start, abs=0.1)
        assert event.end - start == pytest.approx(plain.end, abs=0.2)  # anywhere in the long last vowel
        assert event.emitted - event.end <= 0.3


@pytest.mark.parametrize("said", ["lights on", "lights off"])
def test_of_lights_on_and_lights_off_only_the_one_said_fires(said, say):
    events = heard(0.5, say(said), 1.0, keywords=("lights on", "lights off"))
    assert [event.keyword for event in events] == [said]


FULL_SCALE = {
    "high DC": np.full(RATE, 32767),
    "low DC": np.full(RATE, -32768),
    "noise": np.random.default_rng(0).choice([-32768, 32767], RATE),
    **{f"square {n}": np.resize(np.repeat([-32768, 32767], n), RATE) for n in (1, 2, 20, 200)},
}


@pytest.mark.parametrize("model", ["standard", "classic"])
def test_full_scale_signals_give_sound_rows_and_no_event(model):
    model, audio = load_model(model), pcm(*FULL_SCALE.values())
    spotter = Spotter(WORD, model)
    assert spotter.process(audio) + spotter.flush() == []
    confidence = np.exp(frame_costs(model, audio)[:, : len(model.phones)] / -16).sum(axis=1)
    assert np.all((confidence > 0.4) & (confidence < 2))


def test_a_clip_after_full_scale_signals_is_detected(clip):
    assert len(heard(*FULL_SCALE.values(), 1.0, clip, 0.5)) == 1


VOICES = "slt", "rms", "awb", "kal16"


@functools.cache
def spoken(text, voice):
    if not shutil.which("flite"):
        pytest.skip("needs flite to synthesise speech")
    wave = subprocess.check_output(["flite", "-voice", voice, "-t", text, "-o", "/dev/stdout"])
    samples = pcm(0.8, soundfile.read(io.BytesIO(wave), dtype="int16")[0] / 2, 0.3)
    return frame_costs(fresh().model, pcm(samples + hiss(len(samples) / RATE, 20)))


def share_fired(trials):
    return np.mean([bool(fresh(k).copy().search_rows(spoken(said, v))) for k, said in trials for v in VOICES])


OPPOSITES = [
    ("switch on the lamp", "switch off the lamp"),
    ("lights on", "lights off"),
    ("volume up", "volume down"),
    ("start the pump", "stop the pump"),
    ("open the blinds", "close the blinds"),
]
PREFIXED = [("lock the door", "unlock the door"), ("plug the heater", "unplug the heater")]
NOT_SAID = {
    "opposites": OPPOSITES + [pair[::-1] for pair in OPPOSITES],
    "prefixes": PREFIXED + [pair[::-1] for pair in PREFIXED],
    "negations": [
        (k, f"{no} {k}") for k in ("switch on the lamp", "lock the door") for no in ("don't", "do not")
    ],
    "a word short": [
        ("hey computer", said) for said in ("computer", "the computer is slow", "they computed it")
    ],
    "within a word": [("go", said) for said in ("a week ago", "the golden gate", "a blue lagoon")],
}


@pytest.mark.parametrize("kind", NOT_SAID)
def test_what_was_not_said_does_not_fire(kind):
    assert share_fired(NOT_SAID[kind]) <= 0.1
    if kind != "within a word":
        assert share_fired({(keyword, keyword) for keyword, _ in NOT_SAID[kind]}) >= 0.75


def test_a_phrase_with_a_like_word_or_a_further_one_seldom_fires():
    alike = [("bedroom light", "bathroom light"), ("double espresso", "triple espresso")]
    longer = [("turn on the light", f"turn on the {word} light") for word in ("porch", "big", "night")]
    assert share_fired(alike) <= 0.25 and share_fired(longer) <= 0.25
    assert share_fired({(keyword, keyword) for keyword, _ in alike + longer}) >= 0.75


def test_a_word_with_another_ending_seldom_fires():
    pairs = [("heater", "heating"), ("heating", "heater"), ("computer", "computing"), ("toaster", "toasted")]
    assert share_fired(pairs) <= 2 / 16
    assert share_fired({(keyword, keyword) for keyword, _ in pairs}) >= 0.75
