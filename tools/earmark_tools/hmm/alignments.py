"""Phone boundaries for a whole corpus, cached in the work folder."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.cli.messages import tell
from earmark.event import RATE
from earmark.words import ENGLISH
from earmark_tools.corpus.pronouncing import Spoken, spoken_words
from earmark_tools.corpus.speech import Shard, Speech, Utterance
from earmark_tools.frontend import FRAME, HOP
from earmark_tools.hmm.cepstra import aligner_features
from earmark_tools.hmm.model import Hmm, Ints
from earmark_tools.hmm.training import Example, train_hmm
from earmark_tools.hmm.viterbi import Aligner, transcript_of
from earmark_tools.stages import cached, digest, progress

TRAINING_HOURS = 5
USUAL_LOSS = 0.01  # the share of a corpus that may be left out without a word
LONGEST_SECONDS = 120  # the search's memory grows with the square of an utterance's length


@dataclass(frozen=True)
class Alignment:
    phones: Ints  # indices into PHONES, silences included
    ends: Ints  # of each phone, exclusive, in 10 ms frames; frame t is samples 160t to 160t + 400
    word: Ints  # of each phone, as an index into the utterance's words; -1 for silence


Alignments = Sequence[Alignment | None]


@dataclass(frozen=True)
class _Stored:
    rows: Ints  # the fields of many alignments, end to end
    sizes: Ints


def align_corpus(speech: Speech, work: Path, seed: int) -> Alignments:
    """One alignment an utterance; None where it cannot be pronounced or does not fit its transcript.

    Where the corpus marks its own phones, those are used.
    """
    alignments: list[Alignment | None] = []
    for shard in speech.shards:
        utterances = [speech.utterances[i] for i in shard.indices]
        if all(utterance.labels for utterance in utterances):
            rows = [_from_labels(utterance) for utterance in utterances]
        else:
            found = _aligned_shard(speech, shard, _trained_hmm(speech, work, seed))
            rows = [_from_labels(u) if u.labels else row for u, row in zip(utterances, found, strict=True)]
        if (lost := sum(not row.size for row in rows)) > USUAL_LOSS * len(rows):
            tell(
                f"{utterances[0].corpus}: {lost:,} of {len(rows):,} recordings are left out: they do not fit "
                f"their transcripts, cannot be pronounced, or last over {LONGEST_SECONDS} s"
            )
        alignments += [Alignment(*row) if row.size else None for row in rows]
    return alignments


def in_english(speech: Speech, alignments: Alignments) -> Alignments:
    """With none for an utterance in another language."""
    spoken = zip(speech.utterances, alignments, strict=True)
    return [aligned if utterance.language == ENGLISH else None for utterance, aligned in spoken]


def fingerprint(speech: Speech, alignments: Alignments) -> tuple[list[str], int]:
    """Changes with the audio and with its labels."""
    checksum = 0
    for aligned in filter(None, alignments):
        checksum = zlib.crc32(aligned.phones.tobytes() + aligned.ends.tobytes(), checksum)
    return [shard.folder.name for shard in speech.shards], checksum


def _aligned_shard(speech: Speech, shard: Shard, hmm: Hmm) -> list[Ints]:
    def align_all() -> _Stored:
        aligner, name = Aligner(hmm), speech.utterances[shard.indices[0]].corpus
        said = list(zip(shard.indices, _spoken(speech, shard.indices), strict=True))
        rows = [
            _align(aligner, speech.samples(i), words)
            for i, words in progress(said, f"aligning {name}", "file")
        ]
        return _Stored(np.hstack(rows), np.array([row.shape[1] for row in rows]))

    key = hashlib.sha256(hmm.means.tobytes())
    key.update(repr([speech.utterances[i].words for i in shard.indices]).encode())
    stored = cached(shard.folder / f"alignments-{key.hexdigest()[:12]}.npz", _Stored, align_all)
    return np.split(stored.rows, np.cumsum(stored.sizes)[:-1], axis=1)


def _trained_hmm(speech: Speech, work: Path, seed: int) -> Hmm:
    """One that had all the speech it could use also serves for corpora that are added later."""
    wanted = TRAINING_HOURS * 3600 * RATE

    def train() -> Hmm:
        examples, samples = [], 0
        order = np.random.default_rng(seed).permutation(len(speech.utterances)).tolist()
        for i, words in zip(order, _spoken(speech, order), strict=True):
            if samples < wanted and not speech.utterances[i].held_out and words:
                examples.append(Example(aligner_features(speech.samples(i)), words))
                samples += speech.utterances[i].length
        return train_hmm(examples)

    had_enough = sum(utterance.length for utterance in speech.utterances if not utterance.held_out) >= wanted
    name = seed if had_enough else digest(seed, [shard.folder.name for shard in speech.shards])
    return cached(work / f"aligner-{name}.npz", Hmm, train)


def _from_labels(utterance: Utterance) -> Ints:
    """A frame takes the phone at its middle. Labels that run on past the audio are of another recording."""
    phones, ends, words = np.array(utterance.labels, np.int32).T
    frames = (utterance.length - FRAME) // HOP + 1
    if frames < 1 or np.any(ends[words >= 0] > utterance.length + FRAME):
        return np.zeros((3, 0), np.int32)
    ends = np.maximum.accumulate(np.clip(-((FRAME // 2 - ends) // HOP), 0, frames))
    rows = np.array([phones, ends, words])
    if phones[-1]:
        rows = np.column_stack([rows, np.array([0, 0, -1], np.int32)])
    rows[1, -1] = frames
    return rows[:, np.diff(rows[1], prepend=0) > 0]


def _spoken(speech: Speech, indices: Sequence[int]) -> list[Spoken]:
    """Nothing for an utterance that cannot be used."""
    utterances = [speech.utterances[i] for i in indices]
    said = zip(utterances, spoken_words(utterances), strict=True)
    return [words if FRAME <= u.length <= LONGEST_SECONDS * RATE else [] for u, words in said]


def _align(aligner: Aligner, samples: NDArray[np.int16], words: Spoken) -> Ints:
    """The fields of an Alignment as three rows, with no columns if there is none."""
    if words:
        graph = transcript_of(words)
        if (path := aligner.path(aligner_features(samples), graph)) is not None:
            slots = graph.slot[path]
            ends = np.flatnonzero(np.diff(slots, append=-1))
            return np.array([graph.phones[slots[ends]], ends + 1, graph.words[slots[ends]]], np.int32)
    return np.zeros((3, 0), np.int32)
