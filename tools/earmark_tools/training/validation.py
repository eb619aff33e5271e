"""Measures a network as it learns: on held-out speakers, quantised, through the runtime.

Calibrating takes minutes, so the network borrows the shipped model's. That makes the figures a guide to
progress, and not those of the finished model.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from earmark import Spotter
from earmark.event import RATE, Event
from earmark.runtime import Model, frame_costs, load_model
from earmark_tools.augment import waveform
from earmark_tools.augment.style import Talk, Talker, joined, pause
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.decision.phrases import spoken_phrases
from earmark_tools.evaluation.measures import Scores, detection_rate

PHRASES, LEAST_PHONES = 400, 6  # of which about three in four are long enough
MOST_SENTENCES = 150
SNR_DB, PAUSE_FRAMES = 10, 90
LOOSE_FA_PER_HOUR, FA_PER_HOUR = 20, 1
PLACES = "near", "far"


@dataclass(frozen=True)
class Clips:
    samples: np.ndarray
    ends: np.ndarray  # of each clip, in samples

    def events(self, spotter: Spotter, rows: np.ndarray) -> list[tuple[int, Event]]:
        """Each with the clip in which it ended."""
        spotter.reset()
        return [(int(np.searchsorted(self.ends, e.end_sample)), e) for e in spotter.search_rows(rows)]


class Validation:
    """Phrases said alone in noise, near and across a room, and sentences that have none of them."""

    def __init__(self, talker: Talker, surroundings: Surroundings, work: Path) -> None:
        rng = np.random.default_rng(0)

        def heard(talks: Sequence[Talk], in_room: Sequence[bool]) -> Clips:
            clips = []
            for talk, far in zip(talks, in_room, strict=True):
                said = waveform.rendered(joined([pause(PAUSE_FRAMES), talk, pause(PAUSE_FRAMES)]))
                said = waveform.in_room(rng, surroundings, said) if far else said
                clips.append(
                    waveform.mixed(said, waveform.noise(rng, surroundings, talker, len(said)), SNR_DB)
                )
            return Clips(np.concatenate([np.zeros(0, np.int16), *clips]), np.cumsum([len(c) for c in clips]))

        phrases = [
            p for p in spoken_phrases(rng, talker, PHRASES) if len(p.pronunciations[0]) >= LEAST_PHONES
        ]
        self.texts = [phrase.text for phrase in phrases]
        calls = [talker.cut(rng, *phrase.source, isolated=True) for phrase in phrases if phrase.source]
        self.calls = {place: heard(calls, [place == "far"] * len(calls)) for place in PLACES}

        words = {
            i: talker.speech.utterances[i].words for i in rng.permutation(talker.chosen)[:MOST_SENTENCES]
        }
        sentences = [talker.cut(rng, i, 0, len(said), isolated=False) for i, said in words.items()]
        self.said = [" ".join(said) for said in words.values()]
        self.phones = [phone for talk in sentences for phone in talk.phones.tolist() if phone]
        self.sentences = heard(sentences, [i % 2 == 0 for i in range(len(sentences))])
        self.grammar = work / "validation-grammar.yaml"
        self.grammar.write_text(json.dumps({"intents": {"Said": {"data": [{"sentences": self.texts[::2]}]}}}))

    def measure(self, scorer: Mapping[str, bytes]) -> dict[str, float]:
        """Percentages. A network with other phones or steps than the shipped one has only its phone error."""
        shipped, model = load_model(), Model(scorer)
        rows, blank = frame_costs(model, self.sentences.samples), len(model.phones)
        spikes = [
            phone
            for phone, _ in groupby(rows[:, blank : model.cost_columns].argmin(axis=1).tolist())
            if phone != blank
        ]
        measures = {"phone error": Levenshtein.distance(self.phones, spikes) / len(self.phones)}
        if self.texts and (model.phones, model.step_frames) == (shipped.phones, shipped.step_frames):
            measures |= self._with_decision(Model({**shipped.sections, **scorer}), rows)
        return {name: round(100 * float(share), 1) for name, share in measures.items()}

    def _with_decision(self, model: Model, sentence_rows: np.ndarray) -> dict[str, float]:
        keywords = Spotter(self.texts, model, LOOSE_FA_PER_HOUR)
        commands, listed = Spotter(model=model, grammar=self.grammar), self.texts[::2]
        fired = self.sentences.events(keywords, sentence_rows)
        false = [e.score for i, e in fired if str(e.keyword) not in "".join(self.said[i : i + 1])]
        keyword_hours = len(self.texts) * len(self.sentences.samples) / RATE / 3600
        measures, acted_on = {}, 0
        for place, clips in self.calls.items():
            rows, true = frame_costs(model, clips.samples), np.full(len(self.texts), -np.inf)
            for i, event in clips.events(keywords, rows):
                if [event.keyword] == self.texts[i : i + 1]:
                    true[i] = max(true[i], event.score)
            found = detection_rate(Scores(true, np.array(false), keyword_hours), FA_PER_HOUR)
            right = [[event.text] == self.texts[i : i + 1] for i, event in clips.events(commands, rows)]
            acted_on += len(right) - sum(right)
            measures[f"keywords missed {place}"] = 1 - float(found)
            measures[f"commands missed {place}"] = 1 - sum(right) / len(listed)
        return measures | {"wrong commands": acted_on / (len(PLACES) * len(self.texts))}


def plot_validations(validations: Sequence[Mapping[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    from earmark_tools.evaluation.plots import save

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in (name for name in validations[-1] if name != "step"):
        points = np.array([(row["step"], row[name]) for row in validations if name in row])
        axes.plot(*points.T, "o--" if name.endswith("far") else "o-", label=name, markersize=3)
    axes.set(xlabel="Steps", ylabel="On held-out speakers (%)", ylim=(0, None))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    save(figure, path)
