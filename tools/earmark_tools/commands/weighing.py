"""Fits the weights of edge/src/commands/misfit.h, so that the worst word betrays a wrong reading."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, embedding, leaky_relu, pad

from earmark.event import RATE
from earmark.grammar.calibration import WITH_CTC
from earmark.grammar.misfits import MisfitWeights, plain_weights, zero_weights
from earmark.runtime import Model
from earmark.runtime.constants import SILENCE_INDEX
from earmark_tools.augment.style import Talker
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.commands.misreadings import MOST_WORDS, Misreader, Readings, stacked
from earmark_tools.corpus import Speech
from earmark_tools.decision.phrases import spoken_phrases
from earmark_tools.decision.streams import StreamMaker
from earmark_tools.hmm.alignments import Alignments, in_english
from earmark_tools.stages import progress

RUNNING_HOURS, LONE_PHRASES, WORDS_A_STREAM = 0.75, 700, 7000
COMPARED_HOURS, COMPARED_QUANTILE = 0.2, 0.9  # of English and of other languages
EASES = np.arange(0, 1, 1 / 16)
LEAST_READINGS = 5000  # fewer would be learnt by heart
PASSES, BATCH = 5, 96
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.03
COST_SCALE = 3  # so that every weight learns at a like pace
WRONG_WEIGHT = 0.12  # most commands are right, and the tests refuse few
SHARPNESS = 3  # of the soft maximum over words
LEAK = 0.02  # lets silence learn where its misfit is held at 0


def word_misfits(weights: Sequence[Tensor], readings: Readings, leak: float = 0) -> Tensor:
    """[readings, MOST_WORDS + 1], with the closing silence after the last word."""
    rest, out, by_cost, by_doubt, own, heard = weights
    words, columns, cheapest, costs, doubts = (torch.from_numpy(each).float() for each in readings[2:])
    reading, _ = steps = torch.where((columns != SILENCE_INDEX) | (costs > 0))
    column, cost = columns[steps].long(), costs[steps]
    state = column // (len(own) // 2)
    units = embedding(column, own) + embedding(cheapest[steps].long(), heard)
    units = (
        units
        + cost[:, None] * embedding(state, by_cost)
        + doubts[steps][:, None] * embedding(state, by_doubt)
    )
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
    return (
        _runs(misfits - ease * pad(torch.from_numpy(readings.phones), (0, 1)), readings.phones)
        .amax(1)
        .numpy()
    )


def fit_weights(model: Model, readings: Readings, rng: np.random.Generator) -> MisfitWeights:
    if len(readings.wrong) < LEAST_READINGS:
        return plain_weights(model)
    updates = PASSES * len(readings.wrong) // BATCH
    start = zero_weights(model)
    start.out[:] = np.resize([0.1, -0.1], start.out.shape) * model.step_frames / 3
    start.by_cost[:], start.by_doubt[:] = rng.normal(0, 0.4, (2, *start.by_cost.shape))
    start.own[:] = rng.normal(0, 0.4, start.out.shape)
    learnt = [
        torch.tensor(each, dtype=torch.float32, requires_grad=True) for each in (*start, 0 * start.out, -3.0)
    ]

    def weights() -> list[Tensor]:
        rest, out, by_cost, by_doubt, own, heard, common, _ = learnt
        return [rest, out, by_cost / COST_SCALE, by_doubt, own + common, heard]

    optimiser = torch.optim.AdamW(learnt, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=updates, pct_start=0.1
    )
    for chosen in progress(
        rng.integers(len(readings.wrong), size=(updates, BATCH)), "weighing misfits", "step"
    ):
        batch = Readings(*(each[chosen] for each in readings))
        worst = (SHARPNESS * _runs(word_misfits(weights(), batch, LEAK), batch.phones)).logsumexp(
            1
        ) / SHARPNESS
        wrong = torch.from_numpy(batch.wrong).float()
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(
            worst + learnt[-1], wrong, pos_weight=torch.tensor(WRONG_WEIGHT)
        ).backward()
        torch.nn.utils.clip_grad_norm_(learnt, 1)
        optimiser.step()
        schedule.step()
    return MisfitWeights(*(each.detach().numpy() for each in weights()))


def fit_misfits(
    model: Model, speech: Speech, alignments: Alignments, surroundings: Surroundings, seed: int, share: float
) -> tuple[MisfitWeights, float]:
    """The weights, and the ease with which a word of another language passes as often as an English one.

    The weights learn from training speakers, so that the others are left to set the allowances.
    """
    rng, english = np.random.default_rng(seed), in_english(speech, alignments)
    talker = Talker(speech, english, held_out=False)
    maker, phrases = (
        StreamMaker(model, talker, surroundings),
        spoken_phrases(rng, talker, math.ceil(share * LONE_PHRASES)),
    )
    streams = maker.running(rng, share * RUNNING_HOURS), maker.alone(rng, phrases)
    count = math.ceil(share * WORDS_A_STREAM)
    readings = [each for stream in streams for each in Misreader(model, stream, rng).readings(count)]
    weights = fit_weights(model, stacked(readings), rng)

    def held_out(spoken: Alignments) -> Readings:
        stream = StreamMaker(model, Talker(speech, spoken, held_out=True), surroundings).running(
            rng, COMPARED_HOURS
        )
        return stacked(Misreader(model, stream, rng).readings(WORDS_A_STREAM, changed=False))

    foreign = [None if own else aligned for own, aligned in zip(english, alignments, strict=True)]
    samples = sum(
        u.length for u, aligned in zip(speech.utterances, foreign, strict=True) if aligned and u.held_out
    )
    if samples < COMPARED_HOURS * 3600 * RATE:
        return weights, WITH_CTC.foreign_ease
    usual, others = (
        np.quantile(worst_misfits(weights, held_out(english)), COMPARED_QUANTILE),
        held_out(foreign),
    )
    enough = (
        ease
        for ease in EASES
        if np.quantile(worst_misfits(weights, others, ease), COMPARED_QUANTILE) <= usual
    )
    return weights, float(next(enough, EASES[-1]))
