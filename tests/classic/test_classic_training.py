"""The float model: its features, the SVM and its reduction, the correction, and resuming."""

import itertools
import multiprocessing
import os
import random
import signal
from dataclasses import astuple

import numpy as np
import pytest
from sklearn.svm import SVC

from chords import play
from earmark import Spotter, load_model
from earmark.audio.search import spot_file
from earmark_tools.classic import train as training
from earmark_tools.classic.correction import LEAST, Correction, fit_correction
from earmark_tools.classic.features import CEPSTRAL, DB_PER_MAXIMUM, features_of
from earmark_tools.classic.reduction import Machine, gradients, log_loss
from earmark_tools.classic.svm import PENALTY, train_svm
from earmark_tools.paper import ablation


def test_the_spectral_features_tell_a_tone_from_noise():
    tone = features_of(np.rint(9000 * np.sin(2 * np.pi * np.arange(4000) / 16 + 0.1)))[5]
    noise = features_of(np.random.default_rng(0).normal(0, 1000, 4000))[5]
    entropy, flatness, bisector, burst = tone[CEPSTRAL:]
    assert entropy < 2 < 6.5 < noise[CEPSTRAL] < np.log2(257)
    assert flatness < -8 < -3 < noise[CEPSTRAL + 1] < 0
    assert bisector == pytest.approx(1, abs=0.04)  # kHz
    assert burst - tone[0] == pytest.approx(25 * DB_PER_MAXIMUM)  # 25 crests in 25 ms


def test_the_svm_is_libsvms_for_each_phone_against_the_rest():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 3)).astype(np.float32)
    labels = np.digitize(points[:, 0] * points[:, 1], [-0.3, 0.3])
    decisions = train_svm(points, labels).decisions(points)
    for phone in range(3):
        expected = SVC(C=PENALTY, gamma=0.5).fit(points, labels == phone).decision_function(points)
        np.testing.assert_allclose(decisions[:, phone], expected, atol=0.05)
    assert np.all(decisions[:, 3:] == -1)


def test_the_gradients_are_those_of_the_log_loss():
    rng = np.random.default_rng(0)
    parts = [rng.normal(0, 0.5, shape) for shape in ((6, 3), (5, 3), (5, 4), (4,))]
    x, labels = rng.normal(size=(7, 6)), rng.integers(4, size=7)

    def loss(index, nudge):
        machine = Machine(*(part + nudge if i == index else part for i, part in enumerate(parts)))
        return log_loss(machine.svm.decisions(x @ machine.projection), labels)

    for index, slope in enumerate(gradients(Machine(*parts), x, labels, np.empty((2, 7, 5)))):
        nudge = rng.normal(0, 1e-6, slope.shape)
        assert loss(index, nudge) - loss(index, -nudge) == pytest.approx(2 * np.sum(slope * nudge), rel=1e-4)


def test_a_sure_svm_stands_and_an_unsure_one_yields():
    confidences = np.float32([[0.95, 0.05, 0], [0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.1, 0, 0]])
    corrected = Correction(lower=0.1, lift=0.5).apply(confidences, np.array([1, 1, 0, 2]))
    expected = [[0.85, 0.55, 0], [0.4, 0.8, 0.2], [0.5, 0.3, 0.2], [LEAST, 0, 0.5]]
    np.testing.assert_allclose(corrected, expected, atol=1e-6)


def test_the_refitted_amounts_make_the_disputed_confidences_true():
    confidences, truth = np.tile(np.float32([0.6, 0.1, 0.3]), (100, 1)), np.repeat([0, 1, 2], [45, 35, 20])
    assert astuple(fit_correction(confidences, np.ones(100, int), truth)) == pytest.approx((0.15, 0.25))


def test_both_the_svm_and_the_hmm_recognise_speakers_they_never_heard(model, corpus):
    index = next(i for i, utterance in enumerate(corpus.speech.utterances) if utterance.held_out)
    confidences, heard = model.opinions(model.scaling.apply(features_of(corpus.speech.samples(index))))
    truth = corpus.truth[index][360::320][: len(heard)]
    assert np.mean(confidences.argmax(axis=1) == truth) > 0.75
    assert np.mean(heard == truth) > 0.75


@pytest.fixture(scope="module")
def train(corpus, surroundings, recipe):
    """train(table, work), from the recordings on."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (training, ablation):
            patch.setattr(module, "gather", lambda corpora, seed: surroundings)
        patch.setattr(training, "TRIAL_PHRASES", 30)
        yield lambda table, work: training.train_classic([corpus.folder], table, work, 0, recipe)


@pytest.fixture(scope="module")
def table(train, corpus):
    train(corpus.work / "chords.emk", corpus.work)
    return corpus.work / "chords.emk"


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_run_that_is_killed_at_every_write_ends_in_the_same_table(train, table, tmp_path, monkeypatch):
    """Each run finishes one write, and is killed in the next or at a random time before that."""
    output, chance = tmp_path / "out" / "chords.emk", random.Random(0)
    output.parent.mkdir()
    output.write_bytes(b"an earlier table")
    whole = load_model(table).sections
    monkeypatch.setattr(training, "fit_decision", lambda scorer, *_: {**whole, **scorer})  # it saves nothing

    def die_in_write(number):
        replace, count = os.replace, itertools.count(1)
        os.replace = lambda *paths: (
            replace(*paths) if next(count) < number else signal.raise_signal(signal.SIGKILL)
        )
        train(output, tmp_path / "work")

    def killed(number, seconds=120):
        child = multiprocessing.get_context("fork").Process(target=die_in_write, args=(number,))
        child.start()
        child.join(seconds)
        child.kill()
        child.join()
        assert child.exitcode in (0, -signal.SIGKILL)
        return child.exitcode != 0

    def drafts():
        return [path for path in tmp_path.rglob("*.part") if path.stat().st_size]

    for run in itertools.count():
        assert run < 20, "it does not resume"
        assert killed(1, chance.uniform(0, 0.3)) and output.read_bytes() == b"an earlier table"
        if not killed(2):
            break
    assert run > 10 and output.read_bytes() == table.read_bytes()
    assert killed(1) and output.read_bytes() == table.read_bytes()
    assert [draft.parent for draft in drafts()] == [output.parent]
    train(output, tmp_path / "work")
    assert not drafts()


def test_training_ends_in_a_table_that_spots_as_well_as_the_float_model(table, corpus, recipe):
    spotter, sound = Spotter(["computer"], table, 20), play(1.0, "mountains", 1.0, "computer", 1.0)
    (event,) = spotter.process((sound + np.random.default_rng(0).normal(0, 100, len(sound))) / 32768)
    assert event.end == pytest.approx(len(sound) / 16000 - 1, abs=0.1)

    _, in_fixed, in_float, *_ = ablation.ablation([corpus.folder], spotter.model, corpus.work, 0, recipe)
    merits = [float(line.split("|")[3]) for line in (in_float, in_fixed)]
    assert merits[0] > 90 and merits[1] >= merits[0] - 1


def test_the_shipped_model_hears_the_demo(root):
    events = list(spot_file(Spotter(["computer", "elephant"], "classic"), root / "models" / "demo.flac"))
    assert [event.keyword for event in events] == ["computer"]
