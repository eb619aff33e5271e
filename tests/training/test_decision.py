"""Hyperplanes and thresholds, on trials whose answers are known."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from chords import chord_model, chord_scorer, play
from earmark import EarmarkError, Model, Spotter, load_model
from earmark.phones import PHONES
from earmark.runtime import FEATURES, frame_costs
from earmark.strictness.prediction import SUMMARY, PhoneStatistics, Strictness, read_strictness
from earmark.words import pronounce
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.decision import fit_decision
from earmark_tools.decision.hyperplane import contest, evolve
from earmark_tools.decision.phrases import Phrase
from earmark_tools.decision.streams import Stream
from earmark_tools.decision.thresholds import calibrate
from earmark_tools.decision.trials import Found, Trial, run_trials

COUNT = len(PHONES)
EVEN = PhoneStatistics(np.full((COUNT,) * 3, 1 / COUNT), np.eye(COUNT) + 0.01)


def found(raw, features=None):
    order = np.argsort(-raw)
    features = np.zeros((len(raw), len(FEATURES))) if features is None else features
    return Found(np.zeros(len(raw), int), raw[order], features[order], np.zeros((len(raw), 2)))


def test_trials_tell_calls_from_impostors():
    model, said = chord_model(), ["computer", "computed", "computer"]
    rows, phones, ends = [], [], []
    for word in said:
        before = sum(map(len, rows))
        rows.append(frame_costs(model, play(0.6, word, 0.6)))
        spelled, margin = [PHONES.index(phone) for phone in pronounce(word)[0]], 0.6 / model.step_seconds
        phones += [0, *spelled, 0]
        ends += [
            *before + np.linspace(margin, len(rows[-1]) - margin, len(spelled) + 1),
            before + len(rows[-1]),
        ]
    stream = Stream(np.concatenate(rows), np.array(phones), np.array(ends), 1.0)
    (trial,) = run_trials(model, stream, [Phrase("computer", pronounce("computer"))], 10)
    assert trial.said == len(trial.hits.raw) == 2
    assert trial.hits.raw.min() > trial.impostors.raw[0]


def test_evolution_finds_the_features_that_tell_calls_from_impostors():
    rng, telling = np.random.default_rng(0), np.zeros(len(FEATURES))
    telling[[FEATURES.index("log_presence"), FEATURES.index("crowding")]] = 2, -1

    def drawn(count, shift):
        return found(np.zeros(count), rng.normal(size=(count, len(FEATURES))) + shift)

    trials = [Trial(Phrase("", ()), 8, drawn(8, telling), drawn(80, 0)) for _ in range(60)]
    game = contest([trial.impostors for trial in trials], [(trials, 1)], np.arange(1, 5))
    plane = evolve(game, {"log_presence": 0.1, "crowding": 0.5, "rate": 1.0}, 0)
    assert plane["crowding"] / plane["log_presence"] == pytest.approx(-0.5, abs=0.15)
    assert abs(plane["rate"]) < 0.15 * plane["log_presence"]


def random_contest(phrases, calls):
    rng = np.random.default_rng(0)

    def drawn(count):
        return found(np.zeros(count), rng.normal(size=(count, len(FEATURES))))

    trials = [Trial(Phrase("", ()), calls, drawn(calls), drawn(9)) for _ in range(phrases)]
    return contest([trial.impostors for trial in trials], [(trials, 1)], np.arange(3))


def test_evolutions_in_two_threads_do_not_disturb_each_other():
    game, start = random_contest(5, 3), {"log_presence": 1.0, "rate": 1.0}
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: evolve(game, start, 0), range(2))
    assert one == other


def test_a_single_call_gives_weights_that_a_table_can_hold():
    plane = evolve(random_contest(1, 1), {"log_presence": 1.0, "rate": 1.0}, 0)
    assert max(map(abs, plane.values())) < 64


def calibrated(said, hits):
    trial = Trial(Phrase("", pronounce("computer")), said, found(hits), found(np.linspace(-2, 0, 50)))
    return calibrate(EVEN, [trial], 1, [trial])


def test_a_common_phrase_is_judged_by_all_its_calls_and_not_by_its_best():
    scores = calibrated(30, np.linspace(1, 2, 15)).true_scores
    assert np.mean(scores < 1) == pytest.approx(0.5, abs=0.1)


def test_thresholds_are_refused_if_no_call_was_heard():
    with pytest.raises(EarmarkError, match="heard none"):
        calibrated(3, np.zeros(0))


@pytest.mark.parametrize("rate", [0.05, 0.5, 5])
def test_thresholds_keep_their_word_for_keywords_that_the_fit_never_saw(rate):
    """Here a keyword of n phones gets impostors over x at 100 * exp(-n * (x - 4 / n)) an hour."""
    rng, hours = np.random.default_rng(0), 5

    def spelling(n):
        return tuple(rng.choice(PHONES[1:], n))

    def trial(n):
        impostors = 4 / n + rng.exponential(1 / n, 100 * hours)
        return Trial(Phrase("", (spelling(n),)), 3, found(rng.normal(3, 1.5, 3)), found(impostors))

    trials = [trial(n) for n in rng.integers(3, 13, 400)]
    strictness = Strictness(PHONES, EVEN, calibrate(EVEN, trials, hours, trials))
    for n in (3, 6, 11):
        settings = [strictness.settings([spelling(n)], rate)[0] for _ in range(20)]
        raw = np.array([(setting.threshold - setting.offset) / setting.slope for setting in settings])
        assert 0.5 < np.mean(100 * np.exp(4 - n * raw)) / rate < 2


def setting_on(ladder, rate):
    """The setting of a keyword whose thresholds at the fitted rates are predicted to be `ladder`."""
    thresholds = np.pad(np.array(ladder)[:, None], ((0, 0), (0, SUMMARY + COUNT - 1)))
    calibration = replace(calibrated(3, np.ones(3)), thresholds=thresholds, scale=np.zeros(2))
    return Strictness(PHONES, EVEN, calibration).settings(pronounce("go"), rate)[0]


def test_a_thinly_measured_rate_does_not_loosen_the_others():
    setting = setting_on([-3.0, -2.0, -1.0, -2.0, -3.0, -4.0], 0.25)
    assert setting.threshold - setting.offset == pytest.approx(-1, abs=0.01)


def test_a_score_far_under_a_level_ladder_has_a_finite_rate():
    assert 40 < setting_on([0.0, -1.0, -2.0, -3.0, -4.0, -4.0], 1).fa_per_hour(-9) < 1e5


def test_the_shipped_model_is_stricter_for_fewer_alarms_and_knows_its_evidence():
    strictness = load_model().strictness()
    strict, lax = (strictness.settings(pronounce("computer"), rate)[0] for rate in (0.05, 5))
    assert strict.threshold > lax.threshold and strict.recall < lax.recall
    assert lax.fa_per_hour(strict.threshold) == pytest.approx(0.05)
    assert strictness.beyond_evidence(0.2) is None
    assert "beyond the evidence" in strictness.beyond_evidence(0.0001)


@pytest.mark.parametrize("damage", [lambda data: data[:-4], lambda data: data[:-4] + b"\xff" * 4])
def test_a_damaged_calibration_is_refused(damage):
    with pytest.raises(EarmarkError, match="damaged"):
        read_strictness({"STRI": damage(load_model().sections["STRI"])}, PHONES, False)


def test_a_scorer_with_further_phones_is_calibrated(corpus):
    phones, hiss = (*PHONES, "RR"), np.random.default_rng(0).normal(size=20_000).astype(np.float32)
    sections = chord_scorer(phones)
    surroundings = Surroundings([np.ones(1)], [], [hiss], [hiss])
    model = Model(fit_decision(sections, corpus.speech, corpus.alignments, surroundings, 0, phrase_count=20))
    assert model.phones == model.strictness().phones == phones
    assert [event.keyword for event in Spotter("computer", model, 5).process(play(1, "computer", 1))] == [
        "computer"
    ]


def test_shorter_ngrams_are_those_of_the_speech_that_a_trigram_makes():
    rng = np.random.default_rng(0)
    trigram, said = rng.dirichlet(np.full(4, 2), (4, 4)), [0, 0]
    for draw in rng.random(100_000):
        said.append(int(np.searchsorted(np.cumsum(trigram[said[-2], said[-1]]), draw)))
    pairs = np.histogram2d(said[:-1], said[1:], 4)[0]
    unigram, bigram, same = PhoneStatistics(trigram, np.eye(4)).ngrams()
    assert unigram == pytest.approx(pairs.sum(axis=0) / pairs.sum(), abs=0.01)
    assert bigram == pytest.approx(pairs / pairs.sum(axis=1, keepdims=True), abs=0.02)
    assert same == pytest.approx(trigram)
