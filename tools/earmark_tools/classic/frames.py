"""Labelled frames to learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.errors import EarmarkError
from earmark.event import RATE
from earmark_tools.augment.style import Talker
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.augment.waveform import in_room, mixed, noise
from earmark_tools.corpus import Speech
from earmark_tools.frontend import HOP
from earmark_tools.hmm import Alignments
from earmark_tools.hmm.model import Ints
from earmark_tools.stages import progress

FRAMES_PER_HOUR = 3600 * RATE // HOP

Disturbance = Callable[[np.ndarray], tuple[np.ndarray, int]]  # gives samples, and the frames put in front


@dataclass(frozen=True)
class Frames:
    """Utterances end to end."""

    features: np.ndarray  # [frames, features]
    phones: Ints  # of each segment
    ends: Ints  # of each segment, exclusive

    @cached_property
    def labels(self) -> Ints:
        """The phone of each frame."""
        return np.repeat(self.phones, np.diff(self.ends, prepend=0))

    def head(self, frames: int) -> "Frames":
        """The whole segments within the first `frames`."""
        count = max(int(np.searchsorted(self.ends, frames, "right")), 1)
        return Frames(self.features[: self.ends[count - 1]], self.phones[:count], self.ends[:count])


def choose(speech: Speech, alignments: Alignments, held_out: bool, hours: float, seed: int) -> list[int]:
    """Aligned utterances in random order, up to so many hours, from the held-out speakers or the others."""
    order = np.random.default_rng(seed).permutation(len(alignments)).tolist()
    usable = [i for i in order if alignments[i] is not None and speech.utterances[i].held_out == held_out]
    if not usable:
        purpose = "to set aside for validation" if held_out else "to train on"
        raise EarmarkError(f"the corpus has no usable speaker {purpose}: it needs more speakers")
    ends = np.cumsum([speech.utterances[i].length for i in usable])
    return usable[: np.searchsorted(ends, hours * 3600 * RATE) + 1]


def labelled_frames(
    speech: Speech,
    alignments: Alignments,
    chosen: list[int],
    front_end: Callable[[np.ndarray], np.ndarray],
    disturb: Disturbance = lambda samples: (samples, 0),
) -> Frames:
    features, phones, lengths = [], [], []
    for index in progress(chosen, "features", "utterance"):
        aligned = alignments[index]
        assert aligned is not None
        samples, lead = disturb(speech.samples(index))
        features.append(front_end(samples).astype(np.float16))
        phones.append(np.append(0, aligned.phones))
        lengths.append(np.diff(aligned.ends, prepend=[-lead, 0]))
    frames = np.concatenate(lengths)
    segments = np.concatenate(phones)[frames > 0], np.cumsum(frames[frames > 0])
    return Frames(np.concatenate(features), *(part.astype(np.int32) for part in segments))


def everyday_disturbance(surroundings: Surroundings, talker: Talker, seed: int) -> Disturbance:
    """Leaves most speech as it is, and sets the rest in noise, some of it in a room and after a pause."""
    rng = np.random.default_rng(seed)

    def disturb(samples: np.ndarray) -> tuple[np.ndarray, int]:
        kind = rng.random()
        if kind < 0.6:
            return samples, 0
        lead = int(rng.integers(100))
        samples = np.pad(samples, (lead * HOP, 0))
        if kind < 0.63:  # after digital silence
            return samples, lead
        heard = samples.astype(np.float32)
        if kind < 0.75:
            heard = in_room(rng, surroundings, heard)
        return mixed(heard, noise(rng, surroundings, talker, len(heard)), rng.uniform(8, 30)), lead

    return disturb
