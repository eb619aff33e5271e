"""Fits the weights of edge/src/commands/misfit.h, so that the worst word betrays a wrong reading."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, embedding, leaky_relu, pad

from earmark.event import RATE
from earmark.grammar.calibration import WITH_CTC
from earmark.grammar.misfits import MisfitWeights, plain_weights, zero_weights
from earmark.runtime import Model
from earmark.runtime.constants import SILENCE_INDEX
from earmark.words import ENGLISH
from earmark_tools.augment.style import Talker
from earmark_tools.commands.misreadings import MOST_WORDS, Misreader, Readings, stacked
from earmark_tools.decision.phrases import spoken_phrases
from earmark_tools.decision.streams import StreamMaker
from earmark_tools.hmm.alignments import Alignments
from earmark_tools.stages import progress

RUNNING_HOURS, LONE_PHRASES, WORDS_A_STREAM = 0.75, 700, 7000
COMPARED_HOURS, COMPARED_QUANTILE = 0.2, 0.9  # of English and of other languages
EASES = np.arange(0, 1, 1 / 16)
LEAST_READINGS = 5000  # fewer would be learnt by heart
PASSES, BATCH = 5, 96
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.03
COST_SCALE = 3  # so that every weight learns at a like pace
WRONG_WEIGHT = 0.12  # most commands are right, and the tests refuse few
FIRST_OFFSET = -3.0  # from the worst misfit to the log of the odds on a wrong reading
SHARPNESS = 3  # of the soft maximum over words
LEAK = 0.02  # lets silence learn where its misfit is held at 0


def word_misfits(weights: Sequence[Tensor], readings: Readings, leak: float = 0) -> Tensor:
    """[readings, MOST_WORDS + 1], with the closing silence after the last word."""
    rest, out, by_cost, by_doubt, own, heard = weights
    words, columns, cheapest, costs, doubts = (torch.from_numpy(each).float() for each in readings[2:])
    reading, _ = steps = torch.where((columns != SILENCE_INDEX) | (costs > 0))
    column, cost = columns[steps].long(), costs[steps]
    state = column // (len(own) // 2)
    sloped = cost[:, None] * embedding(state, by_cost) + doubts[steps][:, None] * embedding(state, by_doubt)
    units = embedding(column, own) + embedding(cheapest[steps].long(), heard) + sloped
    misfits = rest + units.relu() @ out[0]
    misfits = torch.where(column == SILENCE_INDEX, leaky_relu(misfits, leak).minimum(cost), misfits)
    return torch.zeros(len(words), MOST_WORDS + 1).index_put((reading, words[steps].long()), misfits, True)


def _runs(misfits: Tensor, phones: np.ndarray) -> Tensor:
    """The misfit of each word, and of each two in a row."""
    absent = torch.from_numpy(phones == 0)
    alone = misfits.masked_fill(pad(absent, (0, 1), value=True), -1e3)
    return torch.cat([alone, (misfits[:, :-1] + misfits[:, 1:]).masked_fill(absent, -1e3)], 1)


def worst_misfits(weights: MisfitWeights, readings: Readings, ease: float = 0) -> np.ndarray:
    misfits = word_misfits([torch.from_numpy(each).float() for each in weights], readings)
    eased = misfits - ease * pad(torch.from_numpy(readings.phones), (0, 1))
    return _runs(eased, readings.phones).amax(1).numpy()


def _loss(weights: Sequence[Tensor], offset: Tensor, batch: Readings) -> Tensor:
    runs = _runs(word_misfits(weights, batch, LEAK), batch.phones)
    log_odds = offset + (SHARPNESS * runs).logsumexp(1) / SHARPNESS
    wrong = torch.from_numpy(batch.wrong).float()
    return binary_cross_entropy_with_logits(log_odds, wrong, pos_weight=torch.tensor(WRONG_WEIGHT))


def fit_weights(model: Model, examples: Sequence[Readings], rng: np.random.Generator) -> MisfitWeights:
    if len(examples) < LEAST_READINGS:
        return plain_weights(model)
    readings, start = stacked(examples), zero_weights(model)
    start.out[:] = np.resize([0.1, -0.1], start.out.shape) * model.step_frames / 3
    start.by_cost[:], start.by_doubt[:] = rng.normal(0, 0.4, (2, *start.by_cost.shape))
    start.own[:] = rng.normal(0, 0.4, start.out.shape)
    first = *start, np.zeros_like(start.out), FIRST_OFFSET
    learnt = [torch.tensor(each, dtype=torch.float32, requires_grad=True) for each in first]
    rest, out, by_cost, by_doubt, own, heard, common, offset = learnt

    def weights() -> list[Tensor]:
        return [rest, out, by_cost / COST_SCALE, by_doubt, own + common, heard]

    batches = rng.integers(len(examples), size=(PASSES * len(examples) // BATCH, BATCH))
    optimiser = torch.optim.AdamW(learnt, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches), pct_start=0.1)
    for chosen in progress(batches, "weighing misfits", "step"):
        optimiser.zero_grad()
        _loss(weights(), offset, Readings(*(each[chosen] for each in readings))).backward()
        torch.nn.utils.clip_grad_norm_(learnt, 1)
        optimiser.step()
        schedule.step()
    return MisfitWeights(*(each.detach().numpy() for each in weights()))


def fit_misfits(maker: StreamMaker, rng: np.random.Generator, share: float) -> MisfitWeights:
    """On running speech and on phrases said alone."""
    phrases = spoken_phrases(rng, maker.talker, math.ceil(share * LONE_PHRASES))
    streams = maker.running(rng, share * RUNNING_HOURS), maker.alone(rng, phrases)
    count = math.ceil(share * WORDS_A_STREAM)
    readings = [each for stream in streams for each in Misreader(maker.model, stream, rng).readings(count)]
    return fit_weights(maker.model, readings, rng)


def fit_foreign_ease(
    weights: MisfitWeights, english: StreamMaker, alignments: Alignments, rng: np.random.Generator
) -> float:
    """The least with which held-out speech in other languages passes as often as that of `english`."""
    speech = english.talker.speech
    foreign = [
        None if u.language == ENGLISH else a for u, a in zip(speech.utterances, alignments, strict=True)
    ]
    samples = sum(u.length for u, a in zip(speech.utterances, foreign, strict=True) if a and u.held_out)
    if samples < COMPARED_HOURS * 3600 * RATE:
        return WITH_CTC.foreign_ease

    def said(maker: StreamMaker) -> Readings:
        reader = Misreader(maker.model, maker.running(rng, COMPARED_HOURS), rng)
        return stacked(reader.readings(WORDS_A_STREAM, changed=False))

    def tail(readings: Readings, ease: float) -> float:
        return float(np.quantile(worst_misfits(weights, readings, ease), COMPARED_QUANTILE))

    usual = tail(said(english), 0)
    others = said(replace(english, talker=Talker(speech, foreign, held_out=True)))
    return float(next((ease for ease in EASES if tail(others, ease) <= usual), EASES[-1]))
