"""A command after a wake word, while someone else talks more quietly.

Chords differ in level by up to 12 dB, so the talker's loudest are that much nearer the caller's.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chords import RATE, chord_model, down, play
from earmark import EarmarkError, Spotter
from earmark.grammar import read_grammar
from internals import ffi, lib

GRAMMAR = """\
intents:
  Off: {data: [{sentences: ["turn off the lights [in the {room}]"]}]}
  Stop: {data: [{sentences: [stop]}]}
lists: {room: {values: [kitchen]}}
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    (path := tmp_path_factory.mktemp("grammar") / "lights.yaml").write_text(GRAMMAR)
    return Spotter(
        ["computer", "lovely"], chord_model(), grammar=read_grammar(path), wake="computer", window=3
    )


@pytest.fixture
def spotter(template):
    return template.copy()


def over_talk(db, *parts):
    said = play(*parts)
    return said + np.resize(down(db, "a jolly good fellow walked by in the kitchen", 0.1), len(said))


def told(events):
    return [event.intent or event.kind for event in events]


@pytest.mark.parametrize("pause", [0, 0.5, 2])
@pytest.mark.parametrize("db", [28, 36])
def test_a_command_ends_when_the_caller_does(spotter, db, pause):
    events = spotter.process(over_talk(db, 4, "computer", pause, "turn off the lights", 4))
    assert told(events) == ["keyword", "woken", "Off"] and not events[-1].slots
    assert events[-1].emitted - events[-1].end < 1.3


@pytest.mark.parametrize(("peak", "wanted"), [(90, [90, 90, 90, 89, 88, 87]), (75, [75, 75, 75, 60, 60, 60])])
def test_the_caller_s_voice_fades_slowly_and_a_fainter_one_at_once(peak, wanted):
    rows, caller = ffi.new("em_rows *", {"step_frames": 3}), ffi.new("em_caller *")
    following = ffi.new("em_following *", {"under_caller": 11 * lib.EM_DB, "fading": lib.EM_DB})
    lib.em_caller_init(caller)
    caller.caller, caller.held, levels = 90 * lib.EM_DB, 1000, []
    for db in [peak] + [60] * 5:
        lib.em_caller_step(caller, rows, db * lib.EM_DB, True)
        levels.append(lib.em_fading_level(following, caller, rows, 0) / lib.EM_DB)
    assert levels == wanted


def test_the_other_talker_is_not_obeyed(spotter):
    audio = play(over_talk(32, 4, "computer", 0.3), 0.8, down(32, "stop"), 3)
    assert told(spotter.process(audio)) == ["keyword", "woken", "timed_out"]


def test_in_a_quiet_room_a_command_may_be_far_softer_than_its_wake_word(spotter):
    assert told(spotter.process(play(1, "computer", 1.5, down(15, "stop"), 1)))[-1] == "Stop"


def test_a_quiet_caller_is_heard_after_a_loud_one(spotter):
    audio = play(1, "computer", "stop", 3, down(30, "computer", "stop"), 1)
    assert told(spotter.process(audio)) == ["keyword", "woken", "Stop"] * 2


def test_only_a_wake_word_opens_the_grammar(spotter):
    assert told(spotter.process(play(1, "stop", 1, "lovely", 1, "stop", 1))) == ["keyword"]


def test_opening_by_hand_at_a_keyword_s_end_is_the_same_as_waking(template):
    audio = over_talk(28, 4, "computer", "turn off the lights", 2)
    by_hand, events = Spotter(template.keywords, template.model, grammar=template.grammar), []
    by_hand.close_commands()
    for first in range(0, len(audio), 160):
        for event in by_hand.process(audio[first : first + 160]):
            events.append(event)
            if event.keyword:
                by_hand.open_commands(event.end_sample)
    assert events == [event for event in template.copy().process(audio) if event.kind != "woken"]


def test_a_window_needs_no_wake_word_and_takes_one_command(spotter):
    spotter.open_commands(seconds=2)
    assert told(spotter.process(play(1, "stop", 1, "stop", 1))) == ["Stop"]
    spotter.open_commands(seconds=2)
    began = spotter.position / RATE
    (event,) = spotter.process(play(5))
    assert (event.kind, event.keyword, event.end) == ("timed_out", None, pytest.approx(began + 2, abs=0.04))


def test_a_window_outlasts_a_pause_but_its_time_runs_on(spotter):
    spotter.process(play(1, "computer", 0.5))
    spotter.paused = True
    late = spotter.copy()
    assert told(late.process(play(9))) == ["timed_out"]
    assert not spotter.process(play("stop", 0.5))
    spotter.paused = False
    assert told(spotter.process(play(0.2, "stop", 1))) == ["Stop"]


def test_the_end_of_the_stream_closes_a_window_and_a_reset_forgets_it(spotter):
    spotter.process(play(1, "computer", 0.5))
    assert told(spotter.copy().flush()) == ["timed_out"]
    spotter.reset()
    assert not spotter.process(play(1, "stop", 5))


@settings(max_examples=10)
@given(st.lists(st.integers(0, 200_000), max_size=20))
def test_chunking_does_not_matter(template, cuts):
    audio, spotter = over_talk(28, 3, "computer", "stop", 2, "computer", 4), template.copy()
    events = [event for chunk in np.split(audio, sorted(cuts)) for event in spotter.process(chunk)]
    assert events == template.copy().process(audio) and len(events) == 6


@pytest.mark.parametrize(
    ("options", "cause"), [({"wake": "alexa"}, "not one of the keywords"), ({"window": 0}, "above 0")]
)
def test_bad_settings_are_named(template, options, cause):
    with pytest.raises(EarmarkError, match=cause):
        Spotter("computer", chord_model(), grammar=template.grammar, **options)
