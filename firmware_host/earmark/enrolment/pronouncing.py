"""From takes of a word to the few strings of phones that best explain them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from earmark.enrolment.decoding import LogProbabilities, best_strings
from earmark.enrolment.takes import LONGEST_SECONDS, Take, agreeing, read_take, utterances
from earmark.errors import EarmarkError
from earmark.phones import Pronunciation
from earmark.runtime import Model
from earmark.runtime.constants import MAX_LENGTH, NAT, SILENCE_INDEX

FRAME_WEIGHT = 0.3  # of the frame head beside the CTC head, for each 30 ms
PHONE_BONUS = 1.2  # nats
FRAMES_ONLY_BONUS = -1.4  # without CTC's spikes, any waver would pass for a phone
MOST_LEARNT = 4
MOST_BEHIND = 4.0  # nats under the best string
NO_WORD = f"no word is heard in it; a take is up to {LONGEST_SECONDS} s of speech between pauses"


@dataclass(frozen=True)
class Learnt:
    pronunciations: tuple[Pronunciation, ...]  # the best first
    notes: tuple[str, ...]  # a line for each recording that was left out


def decode(model: Model, takes: Sequence[Take]) -> list[tuple[float, Pronunciation]]:
    """The likeliest strings of phones, the best first, each with its mean log probability in the takes."""
    count, streams = len(model.phones), []
    for take in takes:
        heard = take.speech[:, : model.cost_columns] / -NAT
        frame_weight = FRAME_WEIGHT * model.step_frames / 3 / len(takes)
        streams.append(LogProbabilities(heard[:, :count], heard[:, SILENCE_INDEX], frame_weight))
        if model.has_ctc:
            streams.append(LogProbabilities(heard[:, count:-1], heard[:, -1], 1 / len(takes)))
    bonus = PHONE_BONUS if model.has_ctc else FRAMES_ONLY_BONUS
    longest = min(MAX_LENGTH, *(len(take.speech) for take in takes))
    found = best_strings(streams, bonus, longest)
    return [(score, tuple(model.phones[i] for i in string)) for score, string in found]


def learn_pronunciations(model: Model, paths: Sequence[str | os.PathLike[str]]) -> Learnt:
    """A recording in which this model hears no word is left out, so that changing the model stops nothing."""
    heard = {path: utterances(model, read_take(path)) for path in paths}
    unheard = [f"{path}: {NO_WORD}" for path, takes in heard.items() if not takes]
    if len(unheard) == len(heard):
        raise EarmarkError(unheard[0])
    found = decode(model, agreeing(model, list(filter(None, heard.values()))))[:MOST_LEARNT]
    return Learnt(
        tuple(phones for score, phones in found if score >= found[0][0] - MOST_BEHIND), tuple(unheard)
    )
