"""The appliance hears a caller over its own speech, and never itself."""

import json

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.audio.echo import EchoCanceller
from earmark.audio.history import History
from earmark.cli.main import main
from echoes import echo_of

NEWS = (
    "the weather tomorrow will be mild and dry, with a light breeze from the south and some cloud by evening"
)
SECOND = 16000


@pytest.fixture(scope="module")
def news(say):
    return np.concatenate([say(NEWS, voice) for voice in ("en-us", "en-gb", "en-us+f3")])


@pytest.fixture(scope="module")
def call(root):
    """Has the word "computer"."""
    return soundfile.read(root / "models/demo.flac", dtype="int16")[0][40_000:58_000]


def db(samples):
    return 10 * np.log10(np.var(samples))


@pytest.fixture
def heard(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("EARMARK_SOCKET", str(tmp_path / "control"))

    def heard(command, microphone, reference, options="--reference-channel 1"):
        soundfile.write(tmp_path / "both.wav", np.column_stack([microphone, reference]), SECOND)
        common = f"-k computer --fa-per-hour 5 --json --channel 0 {options}".split()
        file = ["--input"] * (command == "listen") + [str(tmp_path / "both.wav")]
        assert main([command, *common, *file]) == 0
        return [round(json.loads(line)["start"]) for line in capsys.readouterr().out.splitlines()]

    return heard


@pytest.mark.parametrize("command", ["spot", "listen"])
def test_a_caller_is_heard_under_louder_playback(heard, news, call, command):
    microphone = echo_of(news)
    microphone[14 * SECOND :][: len(call)] += (call * 10 ** ((db(news) - db(call) - 10) / 20)).astype(
        np.int16
    )
    assert heard(command, microphone, news, options="") == []
    assert heard(command, microphone, news) == [14]


@pytest.mark.parametrize("command", ["spot", "listen"])
@pytest.mark.parametrize("delay", [0, 0.04, 0.45])
def test_it_never_wakes_itself_even_with_its_first_word(heard, call, command, delay):
    played = np.tile(np.pad(call // 2, SECOND), 3)
    assert len(heard(command, echo_of(played, delay), played, options="")) == 3
    assert heard(command, echo_of(played, delay), played) == []


def test_a_caller_is_heard_when_the_playback_makes_no_echo(heard, news, call):
    microphone = np.pad(call, (SECOND, 2 * SECOND))
    assert heard("spot", microphone, news[: len(microphone)]) == [1]


def test_with_nothing_playing_the_microphone_passes_untouched(call):
    canceller = EchoCanceller()
    assert np.array_equal(np.concatenate([canceller.process(call, 0 * call), canceller.flush()]), call)
    assert canceller.delay is canceller.removed_db is None


def test_the_result_does_not_depend_on_the_blocks(news):
    played = news[: 3 * SECOND] * (np.arange(3 * SECOND) // SECOND != 1)
    both = np.array([echo_of(played), played])

    def cleaned(cuts):
        canceller = EchoCanceller()
        parts = [canceller.process(*part) for part in np.split(both, sorted(cuts), axis=1)]
        return np.concatenate([*parts, canceller.flush()]).astype(int)

    whole = cleaned([])

    @settings(max_examples=10)
    @given(st.lists(st.integers(0, len(played)), max_size=8))
    def check(cuts):
        assert np.abs(cleaned(cuts) - whole).max() <= 1

    check()


@pytest.mark.parametrize(("delay", "ppm"), [(-0.1, 0), (0.03, 150), (0.5, -300)])
def test_a_second_device_is_followed_through_its_delay_its_drift_and_lost_audio(news, delay, ppm):
    played, pace = np.tile(news, 2), 1 + ppm / 1e6
    microphone = echo_of(played, delay + 0.1)[SECOND // 10 :]
    reference = soxr.resample(played, SECOND, SECOND * pace)
    canceller, lost = EchoCanceller(separate_clocks=True), slice(20 * SECOND, 20 * SECOND + 960)
    for at in range(0, 30 * SECOND, 960):
        if at == 20 * SECOND - 320:
            assert canceller.delay == pytest.approx(delay + 20 * ppm / -1e6, abs=0.015)
            assert canceller.drift * 1e6 == pytest.approx(ppm, abs=5)
            assert canceller.removed_db > 20
        block = microphone[at : at + 960][: 0 if lost.start <= at < lost.stop else None]
        canceller.process(block, reference[round(at * pace) : round((at + 960) * pace)])
    assert canceller.removed_db > 15


def test_a_reference_that_stops_holds_nothing_up(news):
    canceller = EchoCanceller(separate_clocks=True)
    canceller.process(echo_of(news)[:SECOND], news[:SECOND])
    assert sum(len(canceller.process(news[:480], news[:0])) for _ in range(100)) > 100 * 480 - SECOND // 2


@given(st.lists(st.integers(0, 40), max_size=8), st.integers(-5, 100), st.integers(0, 50))
def test_history_is_the_end_of_the_stream_with_zeros_round_it(sizes, start, length):
    history, stream = History(16 / SECOND), np.arange(1, 1 + sum(sizes), dtype=np.int16)
    for block in np.split(stream, np.cumsum(sizes, dtype=int)):
        history.add(block)
    kept = range(max(0, len(stream) - 16), len(stream))
    expected = [at + 1 if at in kept else 0 for at in range(start, start + length)]
    assert history.between(start, start + length).tolist() == expected


@pytest.mark.parametrize("wake", ["", "-k computer"])
def test_spot_takes_no_command_from_the_playback(tmp_path, capsys, root, wake):
    (tmp_path / "lights.yaml").write_text(
        "intents: {Light: {data: [{sentences: ['[computer] turn on the kitchen lights']}]}}"
    )
    order = np.pad(
        soundfile.read(root / "models/demo.flac", dtype="int16")[0][40_000:92_000] // 2, 2 * SECOND
    )
    played = np.concatenate([order, 0 * order])
    soundfile.write(
        tmp_path / "both.wav",
        np.column_stack([echo_of(played) + np.roll(played, len(order)), played]),
        SECOND,
    )
    options = (
        f"{wake} --grammar {tmp_path}/lights.yaml --fa-per-hour 5 --json --channel 0 {tmp_path}/both.wav"
    )
    for reference, expected in (("", [0, 1]), ("--reference-channel 1", [1])):
        assert main(["spot", *options.split(), *reference.split()]) == 0
        events = map(json.loads, capsys.readouterr().out.splitlines())
        assert [event["start"] * SECOND // len(order) for event in events if "intent" in event] == expected
