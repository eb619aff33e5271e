"""The tasks that measure keywords."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import soundfile

from earmark import load_model
from earmark.runtime.container import pack
from earmark.runtime.model import SCOUT_TAG
from earmark_tools.benchmark.accuracy.mixes import Mix
from earmark_tools.benchmark.accuracy.spotting import Bench, Figures, Line, ending_in, percent
from earmark_tools.evaluation.labelled import audio_files, read_ctm
from earmark_tools.evaluation.matching import Detection, Span, Truth, find_keywords, mark
from earmark_tools.evaluation.measures import Scores, figure_of_merit

WAKE_WORDS = "alexa", "computer", "jarvis", "smart mirror", "snowboy", "view glass"
PARTS = {"hey jarvis": "jarvis", "okay computer": "computer", "hi alexa": "alexa", "snowboy go": "snowboy"}
LOOSE = "--fa-per-hour", "40"
ALLOWED_ALARMS = 2
GRACE_S = 0.5


@cache
def _word_times(bench: Bench) -> dict[str, list[Span]]:
    return read_ctm(bench.mixer.data / "read/words.ctm")


def _truth(bench: Bench, reading: Mix, keywords: Iterable[str]) -> Truth:
    words = [
        Span(word.text, place.start + word.start, place.start + word.end)
        for place in reading.places
        for word in _word_times(bench).get(place.clip.stem.casefold(), [])
    ]
    return find_keywords(keywords, words)


def _detections(lines: Iterable[Line]) -> list[Detection]:
    return [Detection(line["keyword"], line["start"], line["end"], line["score"]) for line in lines]


def _best_scores(lines: Sequence[Line], keyword: str, mix: Mix) -> np.ndarray:
    """For each clip."""
    own = [line for line in lines if line["keyword"] == keyword]
    heard = (ending_in(own, place, GRACE_S) for place in mix.places)
    return np.array([max((line["score"] for line in found), default=-math.inf) for found in heard])


def _fired(bench: Bench, keyword: str, mix: Mix, *options: str) -> np.ndarray:
    return np.isfinite(_best_scores(bench.spot([mix.path], [keyword], *options)[mix.path], keyword, mix))


def read(bench: Bench) -> Figures:
    keywords, figures = (bench.mixer.data / "read/keywords.txt").read_text("utf-8").split(), {}
    for name, mix in ("clean", bench.mixer.read(None)), ("at 10 dB", bench.mixer.read(10)):
        lines = bench.spot([mix.path], keywords, "--anywhere", *LOOSE)[mix.path]
        marks = mark(_detections(lines), _truth(bench, mix, keywords))
        figures[f"FOM, {name}"] = f"{figure_of_merit(marks.scores(len(keywords) * mix.hours)):.1f}"
    return figures


@dataclass(frozen=True)
class _WakeWord:
    near: np.ndarray  # the best score in each clip
    far: np.ndarray
    alarms: list[float]  # the highest first
    hours: float  # in which those came


def _wake_words(bench: Bench, *options: str) -> list[_WakeWord]:
    """A word's background includes the other five."""
    reading, *sounds = bench.mixer.background()
    near, far = ([bench.mixer.wake(word, is_far) for word in WAKE_WORDS] for is_far in (False, True))
    lines = bench.spot([mix.path for mix in (reading, *sounds, *near, *far)], WAKE_WORDS, *options)
    in_reading = mark(_detections(lines[reading.path]), _truth(bench, reading, WAKE_WORDS)).false_alarms
    results = []
    for word, *own in zip(WAKE_WORDS, near, far, strict=True):
        others = [mix for mix in (*sounds, *near) if mix is not own[0]]
        wrong = in_reading + _detections(line for mix in others for line in lines[mix.path])
        alarms = sorted((alarm.score for alarm in wrong if alarm.keyword == word), reverse=True)
        close, distant = (_best_scores(lines[mix.path], word, mix) for mix in own)
        results.append(_WakeWord(close, distant, alarms, sum(mix.hours for mix in (reading, *others))))
    return results


def _misses(words: Sequence[_WakeWord], thresholds: Sequence[float]) -> tuple[list[float], list[float]]:
    """Of each word: near, and far."""
    pairs = list(zip(words, thresholds, strict=True))
    return [np.mean(w.near <= t).item() for w, t in pairs], [np.mean(w.far <= t).item() for w, t in pairs]


def wake(bench: Bench) -> Figures:
    words = _wake_words(bench, *LOOSE)
    near, far = _misses(words, [[*word.alarms[ALLOWED_ALARMS:], -math.inf][0] for word in words])
    each = zip(WAKE_WORDS, near, far, strict=True)
    return {"missed, near": percent(near), "missed, far": percent(far)} | {
        f'"{word}" missed, near; far': f"{close:.1%}; {distant:.1%}" for word, close, distant in each
    }


def defaults(bench: Bench) -> Figures:
    words = _wake_words(bench)
    near, far = _misses(words, [-math.inf] * len(words))
    rate = sum(len(word.alarms) for word in words) / sum(word.hours for word in words)
    return {
        "false alarms a keyword-hour": f"{rate:.2f}",
        "missed, near": percent(near),
        "missed, far": percent(far),
    }


def scout(bench: Bench) -> Figures:
    """Each word is listened for alone, as an appliance would."""
    sections = {tag: data for tag, data in load_model(bench.model).sections.items() if tag != SCOUT_TAG}
    (always := bench.mixer.work / "always.emk").write_bytes(pack(sections))
    return {
        f"missed, {place}: with a scout; without": "; ".join(
            percent(
                1 - _fired(each, word, bench.mixer.wake(word, place == "far")).mean() for word in WAKE_WORDS
            )
            for each in (bench, replace(bench, model=str(always)))
        )
        for place in ("near", "far")
    }


def partial(bench: Bench) -> Figures:
    parts = [_fired(bench, keyword, bench.mixer.wake(said)).mean() for keyword, said in PARTS.items()]
    whole = _fired(bench, "smart mirror", bench.mixer.wake("smart mirror"))
    return {"fired on one word of two": percent(parts), "fired on both words": percent(whole)}


def languages(bench: Bench) -> Figures:
    """With no word times, a detection counts anywhere in a sentence that has the word."""
    merits = {}
    for folder in sorted((bench.mixer.data / "languages").iterdir()):
        keywords = (folder / "keywords.txt").read_text("utf-8").split()
        table = (folder / "validated.tsv").read_text("utf-8").splitlines()
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        said = {
            folder / "clips" / row["path"]: re.split(r"[^\w\u200c]+", row["sentence"].lower()) for row in rows
        }
        true, false = [], []
        for path, lines in bench.spot(
            list(said), keywords, "--language", folder.name, "--anywhere", *LOOSE
        ).items():
            for word in set(keywords).intersection(said[path]):
                true.append(
                    max((line["score"] for line in lines if line["keyword"] == word), default=-math.inf)
                )
            false += [line["score"] for line in lines if line["keyword"] not in said[path]]
        hours = sum(soundfile.info(path).duration for path in said) / 3600
        merits[folder.name] = figure_of_merit(Scores(np.array(true), np.array(false), len(keywords) * hours))
    return {
        f"FOM, {name}": f"{fom:.1f}" for name, fom in {"mean": np.mean([*merits.values()]), **merits}.items()
    }


def learn(bench: Bench) -> Figures:
    """Three times over, three of a word's clips are given with `like:`, and the others are searched."""
    folders = sorted((bench.mixer.data / "home").iterdir())
    clips = {folder.name.replace("_", " "): audio_files(folder) for folder in folders}
    background, missed, alarms = bench.mixer.background(), [], 0
    for draw in range(3):
        given = {word: own[draw :: len(own) // 3][:3] for word, own in clips.items()}
        keywords = ["; like: ".join([word, *map(str, takes)]) for word, takes in given.items()]
        lines = bench.spot(
            [*(mix.path for mix in background), *(c for own in clips.values() for c in own)], keywords
        )
        alarms += sum(len(lines[mix.path]) for mix in background)
        for word, own in clips.items():
            heard = [[line["keyword"] for line in lines[clip]] for clip in own if clip not in given[word]]
            missed.append(np.mean([word not in found for found in heard]).item())
    rate = alarms / len(missed) / sum(mix.hours for mix in background)
    return {"missed": percent(missed), "false alarms a keyword-hour": f"{rate:.2f}"}


def echo(bench: Bench) -> Figures:
    def fired(above_db: int, itself: bool = False) -> np.ndarray:
        channels = "--channel", "0", "--reference-channel", "1"
        mixes = {word: bench.mixer.echoed(word, above_db, itself) for word in WAKE_WORDS[:3]}
        return np.concatenate([_fired(bench, word, mix, *channels) for word, mix in mixes.items()])

    missed = {f"missed, under an echo {above} dB louder": percent(~fired(above)) for above in (10, 20)}
    return missed | {"woke itself": percent(fired(20, itself=True))}
