"""The trigram model, its ARPA files, and `earmark transcribe`."""

import itertools
import json
import math

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chords import RATE, chord_model, play
from earmark.cli.main import main
from earmark.errors import EarmarkError
from earmark.grammar.arpa import arpa_text, read_arpa
from earmark.grammar.ngram import BEGIN, END, read_sentences
from earmark.grammar.transcriber import Transcriber

EXAMPLES = "Play some jazz.\nPlay the radio\nI want to read\nWhat's the weather\nTwo cafés in town\n"
FOREIGN = """\
Made by another toolkit.

\\data\\
ngram 1=6
ngram 2=3

\\1-grams:
-1.0 <UNK> -0.1
-99 <s> -0.3
-0.7 </s>
-0.6 HELLO -0.2
-0.6 NEW_YORK
-2 [NOISE]

\\2-grams:
-0.1 <s> HELLO
-0.2 HELLO NEW_YORK
-0.5 HELLO <UNK>

\\end\\
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, name="input.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def log_probability(model, ngram):
    if ngram in model.probabilities or len(ngram) == 1:
        return model.probabilities[ngram]
    return model.back_offs.get(ngram[:-1], 0.0) + log_probability(model, ngram[1:])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6), min_size=1, max_size=12))
def test_probabilities_sum_to_one_after_any_history(saved, sentences):
    model = read_sentences(saved("\n".join(map(" ".join, sentences))))
    for history in itertools.product([BEGIN, *model.words], model.words):
        probabilities = [10 ** log_probability(model, (*history, word)) for word in [*model.words, END]]
        assert sum(probabilities) == pytest.approx(1) and min(probabilities) > 0


def test_kneser_ney_by_hand(saved):
    """Five distinct bigrams. One of them, b </s>, follows two words, so D = 4 / (4 + 2 * 1)."""
    model = read_sentences(saved("a b\nc b"))
    assert 10 ** log_probability(model, ("b",)) == pytest.approx(2 / 5)
    assert 10 ** log_probability(model, ("a", "b")) == pytest.approx(1 / 3 + 2 / 3 * 2 / 5)
    assert 10 ** log_probability(model, ("a", "c")) == pytest.approx(2 / 3 * 1 / 5)


def test_arpa_round_trip(saved):
    model = read_sentences(saved(EXAMPLES))
    again = read_arpa(saved(arpa_text(model)))
    assert again.probabilities == pytest.approx(model.probabilities, abs=1e-6)
    assert again.back_offs == pytest.approx(model.back_offs, abs=1e-6)


def test_pocketsphinx_reads_the_same_probabilities(saved):
    pocketsphinx = pytest.importorskip("pocketsphinx")
    model = read_sentences(saved(EXAMPLES))
    theirs = pocketsphinx.NGramModel.readfile(str(saved(arpa_text(model), "model.arpa")))
    for ngram in [("play", "the", "radio"), ("play", "the", "weather"), ("want", "some", "town")]:
        assert theirs.prob(ngram[::-1]) * math.log10(1.0001) == pytest.approx(
            log_probability(model, ngram), abs=0.01
        )


def test_sentences_as_people_save_them(saved):
    messy = "\ufeff# mine\n" + EXAMPLES.upper().replace("'", "\u2019").replace("TWO", "2").replace(
        "\n", " \r\n\r\n"
    )
    assert read_sentences(saved(messy)) == read_sentences(saved(EXAMPLES))
    numbered = "".join(f"{i}. <S> {line} </S> # checked\n" for i, line in enumerate(EXAMPLES.splitlines()))
    assert read_sentences(saved(numbered)) == read_sentences(saved(EXAMPLES))


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_sentences, "\n...\n", "no sentences"),
        (read_sentences, "fine\n扇\n", "line 2: cannot pronounce"),
        (read_sentences, FOREIGN, "ARPA file"),
        (read_sentences, " ".join(map("".join, itertools.product("bcdfg", repeat=5))), "limit is 2,000"),
        (read_arpa, FOREIGN.replace("NEW_YORK", "a-" * 10_000), "line 12: .*at most 200 characters"),
        (read_arpa, EXAMPLES, "not an ARPA file"),
        (read_arpa, FOREIGN.partition("-0.5")[0], "cut short"),
        (read_arpa, FOREIGN.replace("-0.7", "nan"), "line 10: expected a base-10 logarithm"),
        (read_arpa, FOREIGN.replace("2=3", "2=2"), "more 2-grams"),
        (read_arpa, FOREIGN.replace("2=3", "2=90000000"), "limit is 60,000"),
        (read_arpa, FOREIGN.replace("<s> HELLO", "<s> BYE"), "'BYE' is not among the 1-grams"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(saved, read, text, cause):
    with pytest.raises(EarmarkError, match=cause):
        read(saved(text))


def test_new_sentences_are_heard_and_context_picks_the_spelling(saved):
    transcriber = Transcriber(read_sentences(saved(EXAMPLES)), chord_model())
    audio = play(1, "I want to play jazz", 3, "two cafes", 0.3, "in the radio")
    passages = [
        p for chunk in np.array_split(audio, 7) for p in transcriber.process(chunk)
    ] + transcriber.flush()
    assert [p.text for p in passages] == ["i want to play jazz", "two cafes in the radio"]
    second = 4 + len(play("I want to play jazz")) / RATE
    times = [time for p in passages for time in (p.start, p.end)]
    assert times == pytest.approx([1, second - 3, second, len(audio) / RATE], abs=0.1)
    assert transcriber.process(play(5)) + transcriber.flush() == []


def test_a_long_silence_does_not_cut_the_next_sentence_at_its_first_pause(saved):
    transcriber = Transcriber(read_sentences(saved(EXAMPLES)), chord_model())
    passages = transcriber.process(play(40, "I want to", 0.4, "play the radio", 2))
    assert [p.text for p in passages] == ["i want to play the radio"]


def test_another_toolkits_model(saved):
    transcriber = Transcriber(read_arpa(saved(FOREIGN)), chord_model())
    assert [p.text for p in transcriber.process(play(1, "hello new york", 2))] == ["hello new york"]


def test_the_command(saved, tmp_path, capsys):
    model, audio, arpa = (str(tmp_path / name) for name in ("chords.emk", "said.wav", "model.arpa"))
    (tmp_path / "chords.emk").write_bytes(chord_model().table)
    soundfile.write(audio, play(0.5, "play the weather", 0.5), RATE)
    assert main(["transcribe", "--sentences", str(saved(EXAMPLES)), "--write-arpa", arpa]) == 0
    assert main(["transcribe", "--arpa", arpa, "--model", model, "--json", "missing.wav", audio]) == 1
    printed = capsys.readouterr()
    assert json.loads(printed.out)["text"] == "play the weather" and "missing.wav" in printed.err


def test_writing_a_model_replaces_nothing_else(saved, capsys):
    examples, recording = saved(EXAMPLES), saved("RIFF", "said.wav")
    for target in (examples, recording):
        assert main(["transcribe", "--sentences", str(examples), "--write-arpa", str(target)]) == 1
        assert "will not be replaced" in capsys.readouterr().err
    assert (examples.read_text(), recording.read_text()) == (EXAMPLES, "RIFF")
