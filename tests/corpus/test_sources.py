"""What goes into the wider corpora, and what must not."""

import shutil
import subprocess
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
import pytest

from earmark import EarmarkError
from earmark.words import pronounce
from earmark_tools.corpus.layouts import find_corpora
from earmark_tools.sources import labelling, repositories
from earmark_tools.sources.__main__ import lay_out, restore
from earmark_tools.sources.labelling import best_text
from earmark_tools.sources.synthesis import EVALUATED, phrases

TRANSCRIPT = " The garden is wet. Nobody came to the station! It rained. We went home."


def test_a_clip_gets_the_sentences_that_sound_like_it_or_none():
    assert best_text(TRANSCRIPT, pronounce("somebody came to a station")[0]) == "Nobody came to the station!"
    assert best_text(TRANSCRIPT, pronounce("it rained we went home")[0]) == "It rained. We went home."
    assert best_text(TRANSCRIPT, pronounce("purple elephants juggle quickly")[0]) is None
    assert best_text("", pronounce("hello")[0]) is None


def test_synthetic_phrases_have_numbers_and_no_evaluated_word():
    words = {word for text in islice(phrases(np.random.default_rng(0)), 3000) for word in text.split()}
    assert {"fifteen", "fifty", "hundred"} < words
    assert not words & EVALUATED


def test_no_evaluated_language_or_test_speaker_is_taken():
    assert not {"ro", "fa", "de", "fr", "es", "it", "nl", "pl"} & set(repositories.SAMPLED_LANGUAGES)
    assert 80 < sum(repositories.is_test_speaker(f"{number:08x}") for number in range(1000)) < 120


def test_a_clip_that_the_base_recordings_have_is_left_out(tmp_path, monkeypatch):
    (clone := tmp_path / "owner+name/clips").mkdir(parents=True)
    (base := tmp_path / "base/eval").mkdir(parents=True)
    for path in (clone / "a.mp3", clone / "b.mp3", clone / "unlisted.mp3", base / "b.opus"):
        path.write_text(path.stem)
    (clone.parent / "t.tsv").write_text('client_id\tpath\tsentence\n1\ta.mp3\t"Oui\n2\tb.mp3\tNon\n')
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test commit -qm clips"):
        subprocess.run(["git", "-C", clone.parent, *command.split()], check=True)

    def french(clones):
        return repositories.Repository("owner/name", "HEAD", clones).common_voice("clips", ["t.tsv"], "fr")

    monkeypatch.setitem(repositories.TRANSCRIBED, "french", french)
    with pytest.raises(EarmarkError, match="git clone"):
        lay_out("french", base, base.parent, tmp_path / "out")
    lay_out("french", tmp_path, base.parent, tmp_path / "out")
    ((kept,),) = (corpus.recordings for corpus in find_corpora(tmp_path / "out"))
    assert (kept.audio.read_text(), kept.speaker, kept.text, kept.language.code) == ("a", "1", '"Oui', "fr")


def test_originals_take_the_place_of_coded_copies(tmp_path):
    (clips := tmp_path / "train/voices/clips").mkdir(parents=True)
    for name in ("a.opus", "b.opus"):
        (clips / name).write_bytes(b"coded")
    (clips.parent / "validated.tsv").write_text("client_id\tpath\tsentence\nx\ta.opus\tone\ny\tb.opus\ttwo\n")
    originals = [(PurePosixPath("any/a.mp3"), b"original"), (PurePosixPath("c.mp3"), b"not wanted")]
    restore(tmp_path / "train", originals, tmp_path / "base")
    (corpus,) = find_corpora(tmp_path / "base")
    assert [(each.text, each.audio.read_bytes()) for each in corpus.recordings] == [
        ("one", b"original"),
        ("two", b"coded"),
    ]
    assert sorted(file.name for file in (tmp_path / "base/voices/clips").iterdir()) == ["a.mp3", "b.opus"]


def test_labelling_that_was_stopped_goes_on_where_it_was(root, tmp_path, monkeypatch):
    said, asked = "It is getting dark in here. Computer, turn on the kitchen lights.", []
    clips = [Path(shutil.copy(root / "models/demo.flac", tmp_path / f"{name}.flac")) for name in "abc"]
    (folder := tmp_path / "labelled").mkdir()

    def transcribe(windows):
        asked.extend(windows)
        return [said] * len(windows)

    def failing():
        yield from clips
        raise EarmarkError("a clone is missing")

    monkeypatch.setattr(labelling, "_transcriber", lambda: transcribe)
    monkeypatch.setattr(labelling, "WINDOW", 1)
    monkeypatch.setattr(labelling, "WINDOWS_A_BATCH", 1)
    with pytest.raises(EarmarkError, match="missing"):
        list(labelling.labelled(failing(), folder))
    assert len(asked) == 2
    kept = list(labelling.labelled(clips, folder))
    assert [(clip.name, clip.text) for clip in kept] == [(clip.name, said) for clip in clips]
    assert len(asked) == 3
