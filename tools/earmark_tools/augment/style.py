"""Speaking style: running speech, and words cut out of it, drawn out and set in silence."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from earmark.errors import EarmarkError
from earmark.phones import PHONES, VOWELS
from earmark.words import ENGLISH
from earmark_tools.augment.settings import Augmentation
from earmark_tools.corpus import Speech
from earmark_tools.frontend import FRAME, HOP
from earmark_tools.hmm.alignments import Alignment, Alignments

USUAL = Augmentation()
IS_VOWEL = np.isin(PHONES, VOWELS)
LONGEST_PAUSE = 35  # frames; the rest of a pause in running speech is hurried through
LONGEST_STRETCH = 45  # frames; no phone is drawn out past this
FAST = 0.5, 0.8  # of the usual length
PAUSE_EDGE = 10  # frames
CLOSING_SHARE = 0.5  # of lone phrases, that are drawn from before a pause
FALL_DB = 3, 17  # a word before a pause ends about 10 dB more weakly than one within a sentence
FADE = np.linspace(0, 1, 80, dtype=np.float32)


@dataclass(frozen=True)
class Talk:
    """Samples, their phones, and how many frames each phone is to last when it is analysed."""

    samples: np.ndarray  # HOP of them for each frame
    phones: np.ndarray
    frames: np.ndarray
    stretched: np.ndarray

    def positions(self, frames: int) -> np.ndarray:
        """The sample at the middle of each of the first `frames` stretched frames."""
        heard, said = (np.append(0, np.cumsum(lengths)) for lengths in (self.stretched, self.frames * HOP))
        return np.interp(np.arange(frames) + 0.5, heard, said).astype(int)


class Talker:
    """Draws stretches of talk from the speakers that are held out, or from the others."""

    def __init__(
        self, speech: Speech, alignments: Alignments, held_out: bool, settings: Augmentation = USUAL
    ) -> None:
        chosen = [
            i
            for i, aligned in enumerate(alignments)
            if aligned is not None and speech.utterances[i].held_out == held_out
        ]
        if not chosen:
            purpose = "to set aside for fitting thresholds" if held_out else "to train on"
            raise EarmarkError(f"the corpus has no usable speaker {purpose}: it needs more speakers")
        self.speech, self.alignments, self.chosen, self.settings = speech, alignments, chosen, settings
        lengths = np.array([speech.utterances[i].length for i in chosen], float)
        _, corpus = np.unique([speech.utterances[i].corpus for i in chosen], return_inverse=True)
        said = [speech.utterances[i] for i in chosen]
        takes = Counter(each.words for each in said)
        weights = [
            (1 if each.language == ENGLISH else settings.foreign_weight)
            * min(settings.most_takes / takes[each.words], 1)
            for each in said
        ]
        self.shares = np.cumsum(
            lengths * weights * np.bincount(corpus, lengths)[corpus] ** (settings.corpus_power - 1)
        )

    def talk(self, rng: np.random.Generator, frames: int, isolated: bool) -> Talk:
        """Talk that lasts at least `frames` once it is stretched."""
        parts = [self._pause_between(rng)] if isolated or rng.random() < 0.3 else []
        while sum(part.stretched.sum() for part in parts) < frames:
            parts += self._fragment(rng, isolated, frames)
            parts.append(self._pause_between(rng) if isolated else pause(int(rng.integers(3, 25))))
        return joined(parts)

    def draw(self, rng: np.random.Generator) -> int:
        """The index of an utterance."""
        return self.chosen[np.searchsorted(self.shares, rng.random() * self.shares[-1])]

    def cut(self, rng: np.random.Generator, index: int, first: int, last: int, isolated: bool) -> Talk:
        """The words `first` to `last` of an utterance, with the edge of any real pause beside them."""
        return _cut(rng, self.speech.samples(index), self._aligned(index), first, last, isolated)

    def closing_word(self, rng: np.random.Generator) -> tuple[int, int, int]:
        """What `cut` needs for a word that comes before a pause."""
        index = self.draw(rng)
        aligned = self._aligned(index)
        word = int(rng.choice(aligned.word[_before_pause(aligned)]))
        return index, word, word

    def _fragment(self, rng: np.random.Generator, isolated: bool, frames: int) -> list[Talk]:
        """Words of one utterance; at times out of order, so that no sentence can be learnt by heart."""
        index = self.draw(rng)
        aligned = self._aligned(index)
        if rng.random() < self.settings.shuffled_share and aligned.word.max() > 1:
            pieces, most_words = (2, 1) if isolated else (5, 2)
            spans = [_few_words(rng, aligned, most_words) for _ in range(pieces)]
        else:
            spans = [_few_words(rng, aligned, 3) if isolated else _many_words(rng, aligned, frames)]
        parts = [self.cut(rng, index, *span, isolated) for span in spans]
        if rng.random() < self.settings.fast_share:
            pace = rng.uniform(*FAST)
            return [replace(part, stretched=np.minimum(part.stretched, pace * part.frames)) for part in parts]
        return parts

    def _pause_between(self, rng: np.random.Generator) -> Talk:
        """A long one lets the tracked level fall, until the noise is as loud as the speech was."""
        is_long = rng.random() < self.settings.long_pause_share
        return pause(int(rng.integers(60, 300) if is_long else rng.integers(5, 60)))

    def _aligned(self, index: int) -> Alignment:
        aligned = self.alignments[index]
        assert aligned is not None
        return aligned


def _before_pause(aligned: Alignment) -> np.ndarray:
    return np.append(aligned.word[1:] < 0, True) & (aligned.word >= 0)


def _few_words(rng: np.random.Generator, aligned: Alignment, most: int) -> tuple[int, int]:
    """Drawing a phone favours long words, as users do. Those before a pause sound most like lone ones."""
    last = rng.choice(
        aligned.word[_before_pause(aligned) if rng.random() < CLOSING_SHARE else aligned.word >= 0]
    )
    return max(last - rng.integers(most), 0), last


def _many_words(rng: np.random.Generator, aligned: Alignment, frames: int) -> tuple[int, int]:
    words, ends = aligned.word[aligned.word >= 0], aligned.ends[aligned.word >= 0]
    start = np.clip(rng.integers(-frames // 2, ends[-1]), 0, max(ends[-1] - frames // 2, 0))
    first, last = words.take(np.searchsorted(ends, [start, start + 1.3 * frames]), mode="clip")
    return first, last


def _cut(
    rng: np.random.Generator, samples: np.ndarray, aligned: Alignment, first: int, last: int, isolated: bool
) -> Talk:
    begin, end = np.flatnonzero((aligned.word >= first) & (aligned.word <= last))[[0, -1]]
    begin -= begin > 0 and aligned.word[begin - 1] < 0
    end += end + 1 < len(aligned.word) and aligned.word[end + 1] < 0
    phones, bounds = aligned.phones[begin : end + 1], np.append(0, aligned.ends)[begin : end + 2]
    if phones[0] == 0:
        bounds[0] = max(bounds[0], bounds[1] - PAUSE_EDGE)
    if phones[-1] == 0:
        bounds[-1] = min(bounds[-1], bounds[-2] + PAUSE_EDGE)
    centre = (FRAME - HOP) // 2
    samples = samples[bounds[0] * HOP + centre : bounds[-1] * HOP + centre].astype(np.float32)
    samples *= 10 ** (rng.uniform(-4, 4) / 20) / (np.abs(samples).max() + 1)
    if isolated and phones[-1]:
        _let_fall(rng, samples, phones, bounds - bounds[0])
    samples[: len(FADE)] *= FADE
    samples[-len(FADE) :] *= FADE[::-1]
    frames = np.diff(bounds)
    return Talk(samples, phones, frames, _stretched(rng, phones, frames, isolated))


def _let_fall(rng: np.random.Generator, samples: np.ndarray, phones: np.ndarray, bounds: np.ndarray) -> None:
    """Drops the voice from the middle of the last vowel on. Or a faint last consonant would seem unlikely."""
    last = np.flatnonzero(IS_VOWEL[phones]).max(initial=0)
    start, low = (bounds[last] + bounds[last + 1]) * HOP // 2, bounds[min(last + 2, len(phones))] * HOP
    db = np.interp(np.arange(start, len(samples)), [start, low], [0, -rng.uniform(*FALL_DB)])
    samples[start:] *= 10 ** (db / 20)


def _stretched(
    rng: np.random.Generator, phones: np.ndarray, frames: np.ndarray, isolated: bool
) -> np.ndarray:
    """People who address a machine speak slowly, and draw out the vowels and the last syllable most."""
    factor = np.exp(rng.normal(0, 0.12, len(phones)))
    if isolated:
        vowels = np.flatnonzero(IS_VOWEL[phones])
        factor *= rng.uniform(0.9, 1.5)
        factor[vowels] *= np.exp(rng.uniform(0, 0.4, len(vowels)))
        factor[vowels[-1] if len(vowels) else 0 :] *= np.exp(rng.uniform(0, 0.6))
    else:
        factor *= np.exp(rng.uniform(-0.2, 0.2))
    spoken = np.minimum(frames * factor, np.maximum(frames, LONGEST_STRETCH))
    return np.where(phones == 0, np.minimum(frames, LONGEST_PAUSE), spoken)


def pause(frames: int) -> Talk:
    return Talk(np.zeros(frames * HOP, np.float32), np.array([0]), np.array([frames]), np.array([frames]))


def joined(parts: list[Talk]) -> Talk:
    return Talk(*(np.concatenate([getattr(part, name) for part in parts]) for name in Talk.__annotations__))
