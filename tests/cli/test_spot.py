"""`earmark spot`, and the frame that all commands share."""

import io
import json
import os
import select
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from chords import play
from earmark.cli.main import BUILT_IN, main

COMMAND = [sys.executable, "-m", "earmark", "spot", "--model", "chords.emk", "--json", "-k", "computer"]


def times(outcome):
    return [(event["start"], event["end"]) for event in outcome.events]


def test_each_file_is_searched_on_its_own_clock(earmark, record):
    files = record("a.wav", "computer"), record("b.flac", 1.2, "smart mirror", 0.6, "banana")
    outcome = earmark("spot", "-k", "Computer", "-k", "smart mirror", "--json", *files)
    assert (outcome.status, outcome.errors) == (0, [])
    first, second = outcome.events
    assert list(first) == ["file", "keyword", "start", "end", "emitted", "score"]
    assert [(e["file"], e["keyword"]) for e in outcome.events] == [
        ("a.wav", "Computer"),
        ("b.flac", "smart mirror"),
    ]
    assert (first["start"], first["end"], second["start"]) == pytest.approx((0.6, 1.32, 1.8), abs=0.07)


def test_the_shipped_model_finds_the_keyword_in_the_demo_clip(earmark, root):
    outcome = earmark("spot", "--model", "standard", "-k", "computer", "--json", root / "models/demo.flac")
    assert times(outcome) == [pytest.approx((2.7, 3.3), abs=0.2)]


def test_a_weak_keyword_is_accepted_and_the_user_is_told_why(earmark, root):
    outcome = earmark("spot", "--model", "standard", "-k", "go", root / "models/demo.flac")
    assert outcome.status == 0
    assert "'go' is weak" in outcome.errors[0] and "only 2 phones" in outcome.errors[0]


def test_a_plain_line_has_no_control_characters(earmark, record):
    outcome = earmark("spot", "-k", "computer", record("a\x1b[2J\n.wav", "computer"))
    assert outcome.out.startswith("a\\x1b[2J\\n.wav  0.")
    assert " s  computer  (score " in outcome.out


def test_bad_files_get_a_line_each_and_the_others_are_searched(earmark, record):
    Path("empty.wav").touch()
    Path("text.wav").write_text("not audio\n" * 50)
    bad = ["absent.wav", "empty.wav", "text.wav"]
    outcome = earmark("spot", "-k", "computer", "--json", *bad, record("good.wav", "computer"))
    assert outcome.status == 1
    assert [line.split(": ")[1] for line in outcome.errors] == bad
    assert [event["file"] for event in outcome.events] == ["good.wav"]


def test_a_keyword_just_before_a_cut_is_found(earmark, record):
    path = Path(record("cut.wav", "computer", 3))
    path.write_bytes(path.read_bytes()[: 44 + 2 * len(play(0.6, "computer"))])
    outcome = earmark("spot", "-k", "computer", "--json", path)
    assert (outcome.status, len(outcome.events)) == (1, 1)
    assert outcome.errors == ["earmark: cut.wav: cut short or damaged: only its first 1.32 s could be read"]


def test_two_keywords_keep_their_own_strictness(earmark, record, slur):
    record("a.wav", slur("computer"), 1, slur("jarvis"))
    for lax, strict in (("computer", "jarvis"), ("jarvis", "computer")):
        Path("list.txt").write_text(f"{lax}; fa-per-hour: 40\n{strict}; fa-per-hour: 0.01\n")
        outcome = earmark("spot", "--keywords", "list.txt", "--json", "a.wav")
        assert [event["keyword"] for event in outcome.events] == [lax]


def test_a_rate_beyond_the_evidence_is_pointed_out(earmark, record):
    outcome = earmark("spot", "-k", "computer", "--fa-per-hour", "500", record("a.wav", "computer"))
    assert outcome.status == 0
    assert "500 false alarms an hour is beyond the evidence" in outcome.errors[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to listen for"),
        (["-k", "世界"], "keyword '世界': cannot pronounce"),
        (["--keywords", "absent.txt"], "absent.txt: No such file"),
        (["-k", "fan", "--model", "a.wav"], "model a.wav: "),
    ],
)
def test_a_mistake_in_the_options_gets_one_line(earmark, record, arguments, cause):
    outcome = earmark("spot", *arguments, record("a.wav", "fan"))
    assert (outcome.status, outcome.out, len(outcome.errors)) == (1, "", 1)
    assert cause in outcome.errors[0]


def test_an_event_comes_while_the_pipe_is_still_open(earmark):
    with subprocess.Popen([*COMMAND, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as spot:
        spot.stdin.write(play(0.6, "computer", 0.4).tobytes())
        spot.stdin.flush()
        assert select.select([spot.stdout], [], [], 60)[0]
        assert json.loads(spot.stdout.readline())["file"] == "-"
    assert spot.returncode == 0


def test_a_reader_that_has_gone_causes_no_traceback(earmark, record):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, record("a.wav", "computer")], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_help_lists_every_command(capsys):
    with pytest.raises(SystemExit):
        main([])
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith("    ")]
    assert {*BUILT_IN, "check", "explain", "evaluate", "export", "train"} <= set(listed)


def at_rate(rate, channels):
    return np.tile(soxr.resample(play(0.6, "computer", 0.6) / 16384, 16000, rate), (channels, 1)).T


@pytest.mark.parametrize(
    ("kind", "subtype", "rate", "channels"),
    [
        ("WAV", "PCM_U8", 22050, 5),
        ("WAVEX", "PCM_24", 192000, 1),
        ("RF64", "DOUBLE", 44100, 2),
        ("NIST", "ULAW", 16000, 2),
        ("AIFF", "PCM_32", 48000, 2),
        ("CAF", "ALAC_16", 44100, 1),
        ("FLAC", "PCM_24", 96000, 2),
        ("OGG", "OPUS", 48000, 1),
        ("OGG", "VORBIS", 44100, 2),
        ("MP3", "MPEG_LAYER_III", 44100, 2),
    ],
)
def test_a_keyword_is_found_in_each_container(earmark, kind, subtype, rate, channels):
    soundfile.write("sound", at_rate(rate, channels), rate, subtype, format=kind)
    assert times(earmark("spot", "-k", "computer", "--json", "sound")) == [
        pytest.approx((0.6, 1.32), abs=0.07)
    ]


def in_the_format_of(example, samples):
    """The samples under the example's own header, and stored as it stores them."""
    info, content = soundfile.info(example), example.read_bytes()
    signal = np.tile(soxr.resample(samples / 32768, 16000, info.samplerate), (info.channels, 1)).T
    if not content.startswith(b"RIFF"):
        kind = "WAV" if content.startswith(b"RIFX") else info.format
        soundfile.write("sound", signal, info.samplerate, info.subtype, info.endian, kind)
        return "sound"
    if "24bit-4byte" in example.name:
        data = ((signal * 2**23).astype("<i4") & 0xFFFFFF).tobytes()
    else:
        soundfile.write("raw", signal, info.samplerate, info.subtype, "LITTLE", "RAW")
        data = Path("raw").read_bytes()
    body = content[8 : content.index(b"data") + 4] + struct.pack("<I", len(data)) + data
    Path("sound").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return "sound"


def test_a_keyword_is_found_in_the_format_of_each_of_other_readers_test_files(earmark, recordings):
    examples = [path for path in (recordings / "formats").rglob("*") if path.suffix in (".wav", ".sph")]
    keyword = "tea kettle"  # its chords lie under 4 kHz
    searched = [example for example in examples if soundfile.info(example).samplerate >= 8000]
    assert len(searched) >= len(examples) - 1 > 0
    for example in searched:
        sound = in_the_format_of(example, 3 * play(0.6, keyword, 0.6))
        assert len(earmark("spot", "-k", keyword, "--json", sound).events) == 1, example


def test_a_name_that_the_locale_cannot_spell_is_escaped(earmark, record, monkeypatch):
    clip, output = record("clip.wav", "hey computer"), io.TextIOWrapper(io.BytesIO(), "ascii")
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", output)
        assert earmark("spot", "-k", "héy computer", clip).status == 0
    assert rb"h\xe9y computer" in output.buffer.getvalue()


def test_a_file_is_not_taken_for_a_keyword(earmark, record):
    Path("words.txt").write_text("computer")
    outcome = earmark("spot", "-k", "words.txt", record("a.wav", "computer"))
    assert (outcome.status, len(outcome.errors)) == (1, 1)
    assert "with --keywords" in outcome.errors[0]


def test_a_keyword_file_saved_as_rich_text_is_named_as_such(earmark, record):
    Path("words.txt").write_text(r"{\rtf1\ansi computer}")
    assert "save it as plain text" in earmark("spot", "--keywords", "words.txt", record("a.wav")).errors[0]
