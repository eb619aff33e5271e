"""A small corpus in the language of chords, whose phone boundaries are known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from chords import STEP, chord
from earmark.phones import PHONES
from earmark.words import pronounce
from earmark_tools.corpus import Speech, Utterance, prepare
from earmark_tools.hmm import Alignments, align_corpus

WORDS = [
    "computer", "kitchen", "measure", "thought", "voyage", "yellow", "would", "about", "either", "fishing",
    "happy", "zebra", "garden", "nice", "table", "window", "blanket", "problem", "mountains", "spring",
]  # fmt: skip


@dataclass
class Corpus:
    folder: Path
    work: Path
    speech: Speech
    alignments: Alignments
    truth: list[np.ndarray]  # the phone of each sample


def write_speakers(folder, speakers, sentences, rng):
    """In LibriSpeech's layout, with word times beside it. Returns the phone of each sample."""
    truth, times = [], []
    for speaker in sorted(map(str, speakers)):
        (chapter := folder / speaker / "1").mkdir(parents=True)
        lines = []
        for number in range(sentences):
            name, words, labels = f"{speaker}-1-{number}", rng.choice(WORDS, 4), [(0, 3200)]
            for word in words:
                start = sum(length for _, length in labels) / 16000
                labels += [(PHONES.index(p), 160 * rng.integers(5, 11)) for p in pronounce(word)[0]]
                times.append(f"{name} 1 {start} {sum(n for _, n in labels) / 16000 - start} {word}")
                labels += [(0, 3200)] * (word == words[-1] or rng.random() < 0.2)
            sound = np.concatenate([chord(PHONES[phone], length / STEP) for phone, length in labels])
            sound = sound * rng.uniform(0.3, 1) + rng.normal(0, 100, len(sound))
            soundfile.write(chapter / f"{name}.flac", sound.astype(np.int16), 16000)
            lines.append(f"{name} {' '.join(words).upper()}")
            truth.append(np.repeat(*np.transpose(labels)))
        (chapter / f"{speaker}-1.trans.txt").write_text("\n".join(lines))
    (folder / "words.ctm").write_text("\n".join(times))
    return truth


def aligned_corpus(folder, work):
    held_out = [i for i in range(100) if Utterance("", f"librispeech/{i}", "", 0).held_out]
    others = [i for i in range(100) if i not in held_out]
    truth = write_speakers(folder, held_out[:2] + others[:8], 10, np.random.default_rng(0))
    speech = prepare([folder], work)
    return Corpus(folder, work, speech, align_corpus(speech, work, 0), truth)
