"""Learning how much each step tells against a word: the alignment, the fit, and the runtime's twin of it."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import pytest

from chords import STEP, chord, chord_model, play
from earmark import Model, Spotter
from earmark.grammar.calibration import WITH_CTC, calibration_section
from earmark.grammar.misfits import MisfitWeights, misfits_section, plain_weights, zero_weights
from earmark.phones import PHONES
from earmark.runtime import frame_costs
from earmark.words import pronounce
from earmark_tools.commands import misreadings
from earmark_tools.commands.misreadings import MOST_WORDS, Misreader, Readings, best_path, stacked
from earmark_tools.commands.trials import grammar_of
from earmark_tools.commands.weighing import fit_weights, worst_misfits
from earmark_tools.decision.streams import Stream


@pytest.mark.parametrize("seed", range(20))
def test_the_best_path_is_the_cheapest_that_skips_only_optional_states(seed):
    rng = np.random.default_rng(seed)
    costs, optional = rng.random((5, 6)) * 4, rng.random(6) < 0.6
    bonuses = rng.random(6) * ~optional
    paths = [
        (costs[range(5), path].sum() - bonuses.sum(), path)
        for path in combinations_with_replacement(range(6), 5)
        if set(np.flatnonzero(~optional)) <= set(path)
    ]
    total, path = best_path(costs, optional, bonuses)
    assert (total, tuple(path)) == (pytest.approx(min(paths)[0]), min(paths)[1])


def test_too_few_steps_have_no_path():
    assert best_path(np.zeros((2, 3)), np.zeros(3, bool), np.zeros(3))[0] == np.inf


def stream_of(words, samples):
    """A second of silence, and then three steps a phone."""
    phones = [PHONES.index(phone) for word in words for phone in pronounce(word)[0]]
    edges = np.cumsum([0, *(len(pronounce(word)[0]) for word in words)])
    ends = 16_000 / STEP + 3 * np.arange(len(phones) + 1)
    return Stream(
        frame_costs(chord_model(), samples), np.array([0, *phones]), ends, 0, frozenset(edges.tolist())
    )


def test_what_was_said_fits_and_each_near_miss_does_not():
    words = ["open", "garden", "gate", "slowly", "before", "lunch", "with", "music", "playing"]
    stream = stream_of(words, play(1, *words, 1))
    readings = stacked(Misreader(chord_model(), stream, np.random.default_rng(0)).readings(100))
    worst = worst_misfits(plain_weights(chord_model()), readings)
    assert np.count_nonzero(~readings.wrong) == len(words) <= np.count_nonzero(readings.wrong) / 2
    assert worst[~readings.wrong].max() < 1 < worst[readings.wrong].min()


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_weighs_a_word_as_the_runtime_does(seed, monkeypatch):
    rng, usual = np.random.default_rng(seed), chord_model()
    weights = MisfitWeights(*(rng.normal(0, 0.15, each.shape) for each in zero_weights(usual)))
    slurred = (0.4 * chord("T") + 0.6 * chord("M")).astype(np.int16)
    samples = play(1, chord("S"), slurred, chord("AA"), chord("P"), 1.5)
    monkeypatch.setattr(misreadings, "FREE_END", 0.3)
    (reading,) = Misreader(usual, stream_of(["stop"], samples), rng).readings(1, changed=False)
    tests = replace(WITH_CTC, lone=15, gain=-10)
    model = Model(usual.sections | misfits_section(weights) | calibration_section(tests))
    (event,) = Spotter(model=model, grammar=grammar_of(["stop"])).process(samples)
    misfit = tests.lone - min(event.sentence.fits)
    assert misfit == pytest.approx(worst_misfits(weights, stacked([reading]))[0], abs=0.2)


def made_up(rng, count):
    """A right word is misheard as phone 5, and a wrong one, just as dearly, as phone 9."""
    wrong, steps = rng.random(count) < 0.7, np.zeros((5, count, 12), np.float16)
    _, columns, cheapest, costs, _ = steps
    columns[:] = cheapest[:] = rng.integers(10, len(PHONES), size=(count, 12))
    cheapest[:, 4:6], costs[:, 4:6] = np.where(wrong, 9, 5)[:, None], rng.uniform(3, 8, (count, 2))
    return list(map(Readings, wrong, np.tile([4] + [0] * (MOST_WORDS - 1), (count, 1)), *steps))


def test_the_fit_learns_which_mishearings_are_harmless():
    rng, model = np.random.default_rng(0), chord_model()
    weights, unseen = fit_weights(model, made_up(rng, 6000), rng), stacked(made_up(rng, 500))
    learnt, plain = (worst_misfits(each, unseen) for each in (weights, plain_weights(model)))
    assert learnt[~unseen.wrong].max() < learnt[unseen.wrong].min()
    assert np.median(plain[~unseen.wrong]) > plain[unseen.wrong].min()


def test_few_readings_keep_the_plain_weights():
    rng, model = np.random.default_rng(0), chord_model()
    assert misfits_section(fit_weights(model, made_up(rng, 100), rng)) == misfits_section(
        plain_weights(model)
    )
