"""Checks that --fa-per-hour keeps its word, with random keywords in a corpus that the model never heard."""

import argparse
import sys
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np

from earmark import Spotter, load_model
from earmark.audio.files import read_blocks
from earmark.cli.main import guarded
from earmark.event import RATE
from earmark_tools.advice.likeness import common_phrases
from earmark_tools.augment.waveform import mixed
from earmark_tools.decision.phrases import random_phrases
from earmark_tools.evaluation.labelled import audio_files, from_corpus
from earmark_tools.evaluation.matching import Detection, Span, find_keywords, mark
from earmark_tools.stages import progress

KEYWORDS = 100
RATES = (0.05, 0.5, 5)
SNR_DB = 10


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m earmark_tools.decision.audit", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="standard")
    parser.add_argument("--noise", type=Path, help=f"a folder of noise to add, {SNR_DB} dB under the speech")
    args = parser.parse_args()
    rng, model = np.random.default_rng(0), load_model(args.model)
    everyday = [text for text in common_phrases() if " " not in text and len(text) > 2]
    keywords = [phrase.text for phrase in random_phrases(rng, everyday, KEYWORDS)]
    noises = (
        [np.concatenate(list(read_blocks(path))) for path in audio_files(args.noise)] if args.noise else []
    )
    spotters = {way: Spotter(keywords, model, way[1], way[0]) for way in product((False, True), RATES)}

    alarms: dict[tuple[bool, float], Counter[str]] = {way: Counter() for way in spotters}
    hours = 0.0
    for recording in progress(from_corpus(args.corpus), "searching", "file"):
        samples = np.concatenate(list(read_blocks(recording.path)))
        if noises:
            noise = noises[rng.integers(len(noises))]
            under = noise.take(rng.integers(len(noise)) + np.arange(len(samples)), mode="wrap")
            samples = mixed(samples.astype(np.float32), under.astype(np.float32), SNR_DB)
        start, hours = hours * 3600, hours + len(samples) / RATE / 3600
        truth = find_keywords(
            keywords, [Span(w.text, start + w.start, start + w.end) for w in recording.words]
        )
        for way, spotter in spotters.items():
            events = (*spotter.process(samples), *spotter.flush())
            marks = mark((Detection(e.keyword or "", e.start, e.end, e.score) for e in events), truth)
            alarms[way].update(alarm.keyword for alarm in marks.false_alarms)

    print(
        f"{len(keywords)} keywords, {hours:.2f} h\nlistening  asked  measured  alarms  keywords over 5 times"
    )
    for (anywhere, rate), counts in alarms.items():
        measured, over = (
            counts.total() / len(keywords) / hours,
            sum(n > 5 * rate * hours for n in counts.values()),
        )
        print(
            f"{'anywhere' if anywhere else 'default':9} {rate:6} {measured:9.3f} {counts.total():7} {over:5}"
        )


if __name__ == "__main__":
    sys.exit(guarded(main))
