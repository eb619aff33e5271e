"""Fitting the tests of commands: its copy of the runtime's scores, and the shares that it refuses."""

from dataclasses import replace

import numpy as np
import pytest

from chords import chord, chord_model, play
from earmark import Model
from earmark.grammar.calibration import WITH_CTC, calibration_section, read_calibration
from earmark_tools.commands.fit import (
    LAX,
    STRAY_REFUSALS,
    STRAYS,
    WHOLE_REFUSALS,
    WORD_REFUSALS,
    Observations,
    fit_tests,
    observe,
)
from earmark_tools.commands.trials import AS_SAID, SENTENCES, WORDS, CommandStream, CommandTrial, grammar_of


def mixed(phone, other, share):
    return ((1 - share) * chord(phone) + share * chord(other)).astype(np.int16)


def test_the_fit_scores_a_command_as_the_runtime_does():
    clips = [
        play(1, "open the", mixed("G", "M", 0.56), chord("EY"), chord("T"), 1.5),
        play(1, mixed("S", "M", 0.52), *map(chord, ["T", "AA", "P"]), 1.5),
        play(1, "call", mixed("K", "T", 0.3), chord("IH"), chord("M"), 1.5),
    ]
    stream = CommandStream(play(*clips), np.cumsum([0, *map(len, clips[:-1])]) / 16000, ("",) * 3)
    grammar = grammar_of(["open the gate", "stop", "call {who}"], {"who": ["Kim", "Tim"]})
    trial = CommandTrial(SENTENCES, stream, grammar, ("open the gate", "stop", "call kim"))
    tests = replace(WITH_CTC, allowance=4, lone=5, lead=0.5, stray=LAX.stray)
    heard = trial.heard(Model(chord_model().sections | calibration_section(tests)))
    seen = observe(chord_model().sections, [trial])
    assert seen.right.all()
    assert seen.scores(tests) == pytest.approx([event.score for (event,) in heard], abs=0.1)


def made_up(sharpness, count=2000):
    """Sentences of five words, lone words, and sentences with one wrong word."""
    rng, names = np.random.default_rng(0), np.repeat([AS_SAID, SENTENCES, WORDS, "other word"], count)
    phones = np.where((names == WORDS)[:, None] & (np.arange(5) > 0), 0, rng.integers(2, 8, (4 * count, 5)))
    misfits = np.where(phones, rng.exponential(3 / sharpness, phones.shape), -np.inf)
    misfits[-count:, 0] = rng.normal(14, 4, count).clip(0)
    quiet, sure = np.zeros(4 * count), np.full(4 * count, np.inf)
    strays = LAX.stray - rng.exponential(2 / sharpness, 4 * count)
    return Observations(names, names != "other word", misfits, phones, quiet, quiet, quiet + 60, sure, strays)


def test_a_better_scorer_refuses_no_more_and_lets_less_through():
    passed = []
    for seen in made_up(1), made_up(1.6):
        tests = replace(fit_tests(seen, 0), gain=0, gain_growth=0)
        refused = [np.mean(seen.scores(tests)[seen.names == name] < 0) for name in (AS_SAID, WORDS)]
        assert refused == pytest.approx(WORD_REFUSALS, abs=0.003)
        passed.append(np.mean(seen.scores(tests)[~seen.right] >= 0))
    assert passed[1] < passed[0] / 2


def test_stray_syllables_refuse_their_share_up_to_a_bound():
    seen = made_up(1)
    needed = LAX.stray - seen.word_lead[seen.names == AS_SAID]
    assert np.mean(needed > fit_tests(seen, 0).stray) == pytest.approx(STRAY_REFUSALS, abs=0.005)
    assert fit_tests(made_up(0.3), 0).stray == STRAYS[1]


def test_a_model_that_has_no_stray_syllables_gets_tests_that_load():
    seen = made_up(1)
    tests = fit_tests(replace(seen, word_lead=np.full(len(seen.names), np.inf)), 0)
    assert read_calibration(calibration_section(tests)).stray == STRAYS[0]


def test_sentences_that_fail_another_test_do_not_lower_the_gain_that_is_asked():
    seen, rng = made_up(1), np.random.default_rng(1)
    passes = seen.scores(replace(fit_tests(seen, 0), gain=0, gain_growth=0)) >= 0
    gains = np.where(seen.names == WORDS, 5, rng.uniform(50, 90, len(passes)))
    clear, faint = (replace(seen, gain=np.where(passes, gains, failing)) for failing in (gains, 5))
    tests = fit_tests(faint, 0)
    assert tests.gain_growth == fit_tests(clear, 0).gain_growth
    refused = np.mean(faint.scores(tests)[passes & (seen.names == SENTENCES)] < 0)
    assert refused == pytest.approx(WHOLE_REFUSALS[0], abs=0.001)


def test_another_language_is_asked_less_gain_but_a_longer_sentence_never_less_than_a_shorter():
    phones = np.arange(256)
    english, foreign = WITH_CTC.least_gain(phones), WITH_CTC.least_gain(phones, WITH_CTC.foreign_ease)
    assert (foreign[:5] == english[:5]).all() and (foreign[5:] < english[5:]).all()
    assert (np.diff(foreign) >= 0).all()


def test_too_few_trials_fit_nothing():
    assert fit_tests(made_up(1, count=10), 0) is None
