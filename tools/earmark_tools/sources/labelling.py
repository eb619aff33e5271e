"""Labels English sentences with Whisper, and keeps those in which Earmark's own model hears like phones.

Whisper takes as long over one clip as over 30 s, so clips are joined, and its sentences shared out again.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from rapidfuzz.distance import Levenshtein

from earmark.audio.files import read_blocks
from earmark.errors import EarmarkError
from earmark.event import RATE
from earmark.files.atomic import write_atomically
from earmark.runtime import Model, frame_costs, load_model
from earmark.words import pronounce
from earmark_tools.sources.clips import Clip

WHISPER = "openai/whisper-tiny"  # where it errs, its words mostly sound right; base takes twice as long
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
WINDOW = 29 * RATE
GAP = RATE // 4
MARGIN_STEPS = 8  # kept on each side of the speech
WINDOWS_A_BATCH = 4
MOST_SENTENCES = 3  # in one clip
MOST_DISTANCE = 0.55  # edits a phone between the two models; the wrong sentence has about 0.8

Heard = tuple[str, np.ndarray, list[str]]  # a clip's name, its speech, and the phones that Earmark hears


def best_text(transcript: str, heard: Sequence[str]) -> str | None:
    """The run of sentences that sounds most like these phones, if it is near enough."""
    sentences = re.split(r"(?<=[.?!])\s+", transcript.strip())
    distances = {}
    for first in range(len(sentences)):
        for count in range(1, MOST_SENTENCES + 1):
            text = " ".join(sentences[first : first + count])
            with suppress(EarmarkError):
                distances[text] = Levenshtein.normalized_distance(pronounce(text)[0], heard)
    best = min(distances, key=distances.__getitem__, default=None)
    return best if best and distances[best] <= MOST_DISTANCE else None


def _heard(model: Model, files: Iterable[Path]) -> Iterator[Heard]:
    phones = len(model.phones)
    for file in files:
        with suppress(EarmarkError):
            samples = np.concatenate(list(read_blocks(file)))
            best = frame_costs(model, samples)[:, phones : model.cost_columns].argmin(axis=1)
            if len(spikes := np.flatnonzero(best < phones)):
                first, last = max(spikes[0] - MARGIN_STEPS, 0), spikes[-1] + 2 * MARGIN_STEPS
                speech = samples[first * model.step_samples : last * model.step_samples]
                yield file.stem, speech, [model.phones[p] for p, _ in groupby(best) if p < phones]


def _windows(clips: Iterable[Heard]) -> Iterator[list[Heard]]:
    window: list[Heard] = []
    for clip in clips:
        if window and sum(len(speech) + GAP for _, speech, _ in (*window, clip)) > WINDOW:
            yield window
            window = []
        window.append(clip)
    if window:
        yield window


def _transcriber() -> Callable[[list[np.ndarray]], list[str]]:
    from ctranslate2 import StorageView, converters, models
    from transformers import WhisperProcessor

    processor = WhisperProcessor.from_pretrained(WHISPER)
    with TemporaryDirectory() as folder:
        converters.TransformersConverter(WHISPER).convert(folder, quantization="int8", force=True)
        whisper = models.Whisper(folder)

    def transcribe(audio: list[np.ndarray]) -> list[str]:
        features = processor(audio, sampling_rate=RATE, return_tensors="np").input_features
        stored = StorageView.from_array(np.ascontiguousarray(features))
        results = whisper.generate(stored, [PROMPT] * len(audio), beam_size=1, max_length=260)
        return [processor.decode(result.sequences_ids[0]) for result in results]

    return transcribe


def labelled(files: Iterable[Path], folder: Path) -> Iterator[Clip]:
    """Writes each clip that is kept to `folder`, without its silent ends.

    This is slow, so each clip's text is saved as it comes, and a run that was stopped goes on from there.
    """
    new = (file for file in files if not (folder / f"{file.stem}.txt").exists())
    transcribe, windows = _transcriber(), _windows(_heard(load_model(), new))
    while batch := list(islice(windows, WINDOWS_A_BATCH)):
        audio = [
            np.concatenate(
                [np.pad(speech / (np.abs(speech / 0.5).max() + 1), (0, GAP)) for _, speech, _ in window]
            )
            for window in batch
        ]
        for window, transcript in zip(batch, transcribe(audio), strict=True):
            for name, speech, phones in window:
                if text := best_text(transcript, phones):
                    soundfile.write(folder / f"{name}.flac", speech, RATE)
                write_atomically(folder / f"{name}.txt", (text or "").encode())
    for saved in sorted(folder.glob("*.txt")):
        if text := saved.read_text("utf-8"):
            yield Clip("", f"{saved.stem}.flac", text)
