"""The speech after a keyword, and the recordings around events."""

import stat
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile
from service_rig import ON, PATIENCE, RATE, WAKE, spoken, wait_until

from chords import quiet
from earmark import Event, Spotter
from earmark.audio.health import Health
from earmark.service import recordings
from earmark.service.config import Recordings
from earmark.service.recordings import Archive

QUESTION = "what will the weather be like tomorrow morning"
# The reader starts only when the test lets it, long after the pipe is full.
HAND_OVER = f"""
hand_over: {{run_seconds: {PATIENCE}, max_seconds: 9}}
keywords:
  - word: {WAKE}
    hand_over: until [ -e go ]; do sleep 0.05; done; cat > speech; mv speech speech.raw
"""


@pytest.fixture
def handed(tmp_path):
    def handed(running, clip):
        """Where the handed speech ends in the clip, in seconds. It must start at the keyword's end."""
        (tmp_path / "go").touch()
        wait_until(lambda: (tmp_path / "speech.raw").exists() and running.events)
        speech, start = np.fromfile(tmp_path / "speech.raw", "<i2"), running.events[0].end_sample
        assert np.array_equal(speech, clip[start : start + len(speech)])
        return (start + len(speech)) / RATE

    return handed


@pytest.mark.parametrize("pause", [0.0, 2.5])
def test_every_sample_from_the_keyword_to_the_end_of_speech_is_handed_over(start, handed, pause):
    running, clip = start(HAND_OVER), spoken(WAKE, pause, QUESTION, 0.5, "in London", 2.5)
    running.play(clip)
    speech_ends = len(clip) / RATE - 4
    assert speech_ends + 0.5 < handed(running, clip) < speech_ends + 1.5


def test_a_loud_fan_does_not_keep_the_hand_over_of_real_speech_open(start, handed, root):
    running = start(HAND_OVER.replace(WAKE, "computer") + "model: standard\nfa_per_hour: 2")
    speech, _ = soundfile.read(root / "models/demo.flac", dtype="int16")
    clip = np.pad(speech // 2, (0, 4 * RATE))
    clip += np.random.default_rng(0).normal(0, speech.std() / 8, len(clip)).astype(np.int16)  # 12 dB down
    running.play(clip)
    speech_ends = np.flatnonzero(np.abs(speech) > 500)[-1] / RATE
    assert speech_ends < handed(running, clip) < speech_ends + 2


@pytest.mark.parametrize(("after", "seconds"), [([6.0], 5), ([0.2, QUESTION] * 4, 9)])
def test_silence_and_endless_speech_both_end(start, handed, after, seconds):
    running, clip = start(HAND_OVER), spoken(WAKE, *after)
    running.play(clip)
    assert handed(running, clip) - running.events[0].end == pytest.approx(seconds, abs=0.05)


@pytest.mark.parametrize("cause", ["paused", "unplugged"])
def test_the_hand_over_ends_where_the_audio_stops(start, handed, cause):
    running, clip = start(HAND_OVER), spoken(WAKE, 0.2, QUESTION)
    running.play(clip[: 3 * RATE])
    if cause == "paused":
        running.service.pause()
        running.play(clip[3 * RATE :])
    else:
        running.source.health = Health.MISSING
    assert handed(running, clip) == 3


def test_no_audio_is_stored_unless_asked_for(start, tmp_path):
    running = start(f"keywords: {WAKE}")
    running.play(spoken(WAKE))
    assert running.stop() == [WAKE]
    assert [path.name for path in tmp_path.iterdir()] == ["earmark.yaml"]


def test_events_and_near_misses_are_saved_and_near_misses_do_nothing_else(start, tmp_path, model):
    running = start("keywords: computer\nrecordings: {folder: heard, near_margin: 5}")
    clip = spoken(3.0, "computer", 3.0, "commuter")
    running.play(clip)
    assert running.stop() == ["computer"]
    (saved,) = tmp_path.glob("heard/keyword/computer/*.wav")
    samples, _ = soundfile.read(saved, dtype="int16")
    first = running.events[0].start_sample - 2 * RATE
    assert np.array_equal(samples, clip[first : first + len(samples)])
    assert (first + len(samples)) / RATE == pytest.approx(running.events[0].end + 1, abs=0.05)
    assert [event.keyword for event in Spotter(["computer"], model).process(samples)] == ["computer"]
    assert list(tmp_path.glob("heard/near_miss/computer/*.wav"))
    assert stat.S_IMODE((tmp_path / "heard").stat().st_mode) & 0o007 == 0


def test_what_is_said_during_a_pause_is_not_saved(start, tmp_path):
    running = start(f"keywords: {WAKE}\nrecordings: {{folder: heard}}")
    running.service.pause()
    running.play(spoken(ON))
    running.service.resume()
    running.play(clip := spoken(WAKE))
    running.stop()
    samples, _ = soundfile.read(next(tmp_path.glob("heard/keyword/*/*.wav")), dtype="int16")
    assert np.array_equal(samples, clip[: len(samples)])


def test_the_cap_removes_the_oldest_recordings_and_never_a_users_file(tmp_path):
    folder, start = tmp_path / "heard", datetime(2030, 1, 1, tzinfo=UTC)
    (folder / "keyword/on").mkdir(parents=True)
    (folder / "keyword/on/mine.wav").write_bytes(bytes(2_000_000))
    archive = Archive(Recordings(folder, max_mb=1))
    for number in range(20):
        event = Event(("keyword", "near_miss")[number % 2], number, 1, 1, 0.0, "../../on")
        archive.save(event, quiet(4), start + timedelta(minutes=number))
    ours = list(tmp_path.rglob("earmark-*.wav"))
    assert sorted(int(path.stem[-2:]) for path in ours) == list(range(13, 20))
    assert {path.parent.parent.parent for path in ours} == {folder}
    assert (folder / "keyword/on/mine.wav").exists()


def test_small_recordings_stay_under_the_cap_without_a_look_at_every_file_each_time(tmp_path, monkeypatch):
    looks, make_room = [], recordings._make_room
    monkeypatch.setattr(recordings, "_make_room", lambda *given: looks.append(make_room(*given)))
    archive, now = Archive(Recordings(tmp_path, max_mb=0.1)), datetime.now(UTC)
    for number in range(300):
        archive.save(Event("keyword", number, 1, 1, 0.0, "on"), quiet(0.011), now)
    assert 97_000 < sum(path.stat().st_size for path in tmp_path.rglob("*.wav")) <= 100_000
    assert len(looks) <= 60
