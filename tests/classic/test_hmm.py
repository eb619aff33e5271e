"""The HMM: its alignments against known boundaries, and its searches against brute force."""

import itertools

import numpy as np
import pytest
from scipy.stats import norm

from earmark import EarmarkError
from earmark.phones import PHONES
from earmark.words import word_pronunciations
from earmark_tools.frontend import FRAME, HOP
from earmark_tools.hmm import align_corpus, alignments, viterbi
from earmark_tools.hmm.cepstra import cepstra_of, spectra_of
from earmark_tools.hmm.loop import PhoneLoop, best_states
from earmark_tools.hmm.model import ENTRY, EXIT, TYING_SHAPE, moments
from earmark_tools.hmm.segments import states_within, tied_states
from earmark_tools.hmm.training import train_hmm
from earmark_tools.hmm.tying import triphone_tying


def test_a_flat_start_finds_the_phones_from_transcripts_alone(corpus):
    right = []
    for aligned, truth in zip(corpus.alignments, corpus.truth, strict=True):
        frames = np.repeat(aligned.phones, np.diff(aligned.ends, prepend=0))
        assert len(frames) == (len(truth) - FRAME) // HOP + 1
        right.append(frames == truth[FRAME // 2 :: HOP][: len(frames)])
    assert np.concatenate(right).mean() > 0.8


def test_an_opening_pause_is_not_taken_for_the_first_phone(corpus):
    assert all(aligned.phones[0] == 0 and 16 <= aligned.ends[0] <= 22 for aligned in corpus.alignments)


def test_each_word_gets_one_of_its_pronunciations(corpus):
    for aligned, utterance in zip(corpus.alignments, corpus.speech.utterances, strict=True):
        for index, word in enumerate(utterance.words):
            assert tuple(PHONES[p] for p in aligned.phones[aligned.word == index]) in word_pronunciations(
                word
            )
        assert not aligned.phones[aligned.word < 0].any()


def test_a_second_run_trains_and_aligns_nothing(corpus, monkeypatch):
    monkeypatch.delattr(alignments, "aligner_features")
    again = align_corpus(corpus.speech, corpus.work, 0)
    assert [a.ends.tolist() for a in again] == [a.ends.tolist() for a in corpus.alignments]


def test_no_speech_is_an_error():
    with pytest.raises(EarmarkError, match="no recording is left"):
        train_hmm([])


def test_a_transcript_too_long_for_its_recording_is_not_searched(model, monkeypatch):
    graph = viterbi.transcript_of([word_pronunciations(word) for word in ("the", "family")])
    features, aligner = np.zeros((3 * (2 + 5), 39), np.float32), viterbi.Aligner(model.hmm)
    monkeypatch.setattr(viterbi, "BEAMS", [1e9])
    assert aligner.path(features, graph) is not None
    monkeypatch.delattr(viterbi, "_search")
    assert aligner.path(features[1:], graph) is None


def test_cepstra_do_not_depend_on_the_gain_nor_on_later_audio(corpus):
    power = spectra_of(corpus.speech.samples(0))
    np.testing.assert_allclose(cepstra_of(power / 64), cepstra_of(power), atol=0.01)
    np.testing.assert_allclose(cepstra_of(power[:10]), cepstra_of(power)[:10], atol=0.001)


def test_tying_splits_a_state_where_its_neighbour_matters():
    rng, vowel = np.random.default_rng(0), PHONES.index("AE")
    nasal = np.isin(PHONES, ["M", "N", "NG"])
    contexts = np.repeat(np.arange(np.prod(TYING_SHAPE), dtype=np.int32), 80)
    phone, position, neighbour = np.unravel_index(contexts, TYING_SHAPE)
    shifted = (phone == vowel) & (position == EXIT) & nasal[neighbour]
    features = (rng.normal(size=(len(contexts), 2)) + 3 * shifted[:, None]).astype(np.float32)
    tying = triphone_tying(moments(features, contexts, np.prod(TYING_SHAPE)), 3 * len(PHONES) + 1)
    np.testing.assert_array_equal(tying[vowel, EXIT] == tying.max(), nasal)
    assert len(set(tying[vowel, ENTRY])) == 1


def test_a_state_costs_what_its_likeliest_gaussian_does(model):
    hmm, x = model.hmm, np.random.default_rng(0).normal(0, 0.5, (3, 39)).astype(np.float32)
    each = -np.log(hmm.weights) - norm.logpdf(x[:, None], hmm.means, np.sqrt(hmm.variances)).sum(axis=2)
    np.testing.assert_allclose(hmm.costs(x), np.minimum.reduceat(each, hmm.first[:-1], axis=1), rtol=1e-4)


def test_a_phone_is_cut_into_states_at_the_best_places(model):
    x, phone = np.random.default_rng(0).normal(0, 0.5, (9, 39)).astype(np.float32), np.int32([5])
    states, costs = tied_states(model.hmm, phone)[0], model.hmm.costs(x)
    paths = [np.repeat(states, [a, b - a, 9 - b]) for a, b in itertools.combinations(range(1, 9), 2)]
    best = min(paths, key=lambda path: costs[np.arange(9), path].sum())
    np.testing.assert_array_equal(states_within(model.hmm, x, phone, np.int32([9])), best)


@pytest.mark.parametrize("lag", [0, 2, 100])
def test_the_loop_takes_each_frame_from_the_path_that_is_best_a_lag_later(lag):
    rng = np.random.default_rng(lag)
    moves = np.where(np.eye(3), 0, rng.random((3, 3))).astype(np.float32)
    sources, targets = np.int32(np.nonzero(moves))
    loop = PhoneLoop(np.arange(3), sources, targets, moves[sources, targets], None, np.array(1))
    costs = 2 * rng.random((7, 3), np.float32)

    def best(frames):
        paths = np.array([(1, *rest) for rest in itertools.product(range(3), repeat=frames - 1)])
        totals = costs[np.arange(frames), paths].sum(axis=1) + moves[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        return paths[totals.argmin()]

    assert best_states(loop, costs, lag).tolist() == [best(min(t + lag + 1, 7))[t] for t in range(7)]
