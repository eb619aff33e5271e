"""Augmented speech and its labels."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from earmark_tools.augment import waveform
from earmark_tools.augment.mixing import BatchRandom, Mixture, mix
from earmark_tools.augment.settings import Augmentation
from earmark_tools.augment.style import Talker
from earmark_tools.frontend import HOP, FrontEnd, log_mel_features, stack_steps
from earmark_tools.training import batches
from earmark_tools.training.distributed import World
from earmark_tools.training.examples import Targets

NONE = torch.tensor([[-200.0]])


@pytest.fixture(scope="module")
def talker(examples):
    return examples.talker


def changed(examples, **settings):
    return replace(examples, recipe=replace(examples.recipe, **settings))


def test_no_speaker_is_both_trained_on_and_held_out(corpus, talker):
    others = Talker(corpus.speech, corpus.alignments, held_out=True)
    trained, held = ({corpus.speech.utterances[i].speaker for i in t.chosen} for t in (talker, others))
    assert trained and held and not trained & held


def test_a_batch_depends_on_its_seed_process_and_step_alone(examples, monkeypatch):
    def last(examples, first=0, world=World()):  # noqa: B008
        return list(batches.batches(examples, 2, range(first, 12), world))[-1].features

    monkeypatch.setattr(batches, "STEPS_BETWEEN_USES", 2)  # so that the ring goes round
    assert torch.equal(last(examples), last(examples, first=11))
    assert not torch.equal(last(examples), last(changed(examples, seed=1)))
    assert not torch.equal(last(examples), last(examples, world=World(rank=1, size=2)))


def test_the_features_that_train_are_those_of_the_front_end(examples):
    noises, speech, *targets = changed(examples, fresh_examples=4)[0]
    mixture = mix(
        BatchRandom(0, 4, torch.device("cpu")), speech.float(), speech.float(), noises, Augmentation()
    )
    batch = batches.batch_of(mixture._replace(held_db=NONE), Targets(*targets), FrontEnd())
    np.testing.assert_allclose(
        batch.features, stack_steps(log_mel_features(mixture.mel_power.numpy())), atol=1e-4
    )


def test_labels_follow_the_sound_however_it_is_stretched(examples):
    _, speech, *fields = changed(examples, fresh_examples=8)[0]
    labels, spoken, allowed, _ = targets = Targets(*fields)
    loud = batches.batch_of(Mixture(speech.float(), NONE, NONE), targets, FrontEnd()).features.amax(2) > 1.2

    def agreement(delay):
        return (loud.roll(delay, 1) == (labels != 0)).float().mean()

    assert max(range(10), key=agreement) == FrontEnd.delay
    assert agreement(FrontEnd.delay) > 0.9
    crops, steps = labels[:, :-20].nonzero().T
    assert allowed[crops, steps, labels[crops, steps].long()].all()
    assert all(set(a[:-20].tolist()) <= set(b.tolist()) for a, b in zip(labels, spoken, strict=True))


@pytest.mark.parametrize(("held_db", "scored_steps"), [(-200.0, 38), (0.0, 160)])
def test_a_talker_counts_as_silence_only_while_the_level_stays_above_them(held_db, scored_steps):
    """The level falls 0.45 dB a step, to within 9 dB of the talker after 34 steps. Labels are 4 late."""
    power = torch.full((1, 480, 40), 10 ** (-24.2 / 10))
    power[0, 0] = 1
    allowed = (torch.arange(41) == 40).expand(1, 160, 41)
    silence = Targets(torch.zeros(1, 160), None, allowed, None)
    batch = batches.batch_of(
        Mixture(power, torch.tensor([[held_db]]), torch.tensor([[-24.2]])), silence, FrontEnd()
    )
    assert batch.unscored[0, 4:].tolist() == [step >= scored_steps for step in range(4, 160)]


def test_the_talker_in_the_background_is_as_far_down_as_the_recipe_says(examples):
    noises, *_ = examples[0]
    steady, random = torch.full((200, 480, 40), 1 / 40), BatchRandom(0, 200, torch.device("cpu"))
    quiet = Augmentation(bang_share=0, lowest_snr_db=100, median_snr_db=100, talker_share=0.5)
    settings = replace(quiet, loudest_talker_db=20, faintest_talker_db=20)
    mixture = mix(random, steady * (torch.arange(480) < 240)[:, None], steady, noises, settings)
    caller, talker = (half.sum(2).amax(1).log10() * 10 for half in mixture.mel_power.split(240, 1))
    talks = mixture.talker_db[:, 0] > -100
    assert 80 < talks.sum() < 120
    assert (caller - talker)[talks].median() == pytest.approx(20, abs=1.5)
    assert (caller - talker)[~talks].min() > 60


def test_fast_speech_is_at_most_twice_as_fast(corpus):
    def pace(share):
        talker = Talker(corpus.speech, corpus.alignments, False, Augmentation(fast_share=share))
        talk = talker.talk(np.random.default_rng(0), 3000, isolated=False)
        return talk.frames[talk.phones > 0].sum() / talk.stretched[talk.phones > 0].sum()

    assert 0.9 < pace(0) < 1.1 < 1.3 < pace(1) < 2


def test_stretching_samples_keeps_their_pitch(talker):
    talk = talker.talk(np.random.default_rng(0), 100, isolated=True)
    tone = np.sin(2 * np.pi * 200 / 16000 * np.arange(len(talk.samples)), dtype=np.float32)
    slow = waveform.rendered(replace(talk, samples=tone, stretched=talk.frames * 2))
    assert len(slow) == 2 * talk.frames.sum() * HOP
    assert np.abs(np.fft.rfft(slow)).argmax() * 16000 / len(slow) == pytest.approx(200, abs=1)


def test_a_text_that_is_said_very_often_is_drawn_as_if_less_often(corpus):
    utterances = [replace(u, text="up") if i % 2 else u for i, u in enumerate(corpus.speech.utterances)]
    speech = replace(corpus.speech, utterances=utterances)

    def share_of_up(most_takes):
        talker = Talker(speech, corpus.alignments, False, Augmentation(most_takes=most_takes))
        rng = np.random.default_rng(0)
        return np.mean([talker.draw(rng) % 2 for _ in range(500)])

    assert share_of_up(10**6) > 0.35 and share_of_up(1) < 0.15
