"""Fits everything that follows the scorer, on speakers whom it never heard."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from earmark.errors import EarmarkError
from earmark.runtime import FEATURES, Model
from earmark.strictness.prediction import RATES, Calibration, PhoneStatistics, strictness_section
from earmark_tools.augment.style import Talker
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.corpus import Speech
from earmark_tools.decision.hyperplane import contest, evolve
from earmark_tools.decision.phrases import Phrase, random_phrases, short_phrases, spoken_phrases
from earmark_tools.decision.statistics import measure_statistics
from earmark_tools.decision.streams import SHORTEST_IN_CONTEST, Stream, StreamMaker
from earmark_tools.decision.thresholds import calibrate
from earmark_tools.decision.trials import NARROW_NATS, NONE_HEARD, Trial, pooled, retried, run_trials
from earmark_tools.decision.words import fit_words
from earmark_tools.hmm.alignments import Alignments
from earmark_tools.stages import progress
from earmark_tools.tables.sections import durations_section, hyperplane_section

PHRASES = 700
SPOKEN_SHARE = 0.65
# Between the two hyperplanes that fits end with, since its impostors must hold the best of both.
FIRST_GUESS = {
    "presence": -1.1,
    "log_presence": 1.15,
    "duration": -3.0,
    "log_duration": 0.27,
    "doubt": -0.3,
    "steadiness": 0.6,
    "rate": 0.55,
    "pause": 0.1,
    "prominence": 0.8,
    "sequence": 0.58,
    "crowding": -1.55,
    "silent": -0.1,
}
CTC_FEATURES = ("sequence", "crowding")
MOST_ENTRANTS = 350
COMMON_PER_HOUR = 10  # the peaks of a phrase that is said more often would crowd out its impostors
SPARE_PEAKS = 15
CALLS_A_PHRASE = 6  # for the word test
DURATION_TALKS = 1500


@dataclass(frozen=True)
class Aim:
    """One way of listening."""

    anywhere: bool
    rates: np.ndarray  # false alarms an hour at which the hyperplane should do well
    alone_share: float  # of the fitness; the rest is for keywords within sentences


AIMS = Aim(False, np.array([0, 0.3, 0.6, 1, 1.5, 2.5]), 0.85), Aim(True, np.arange(0.0, 11), 0.1)


def fit_decision(
    sections: Mapping[str, bytes],
    speech: Speech,
    alignments: Alignments,
    surroundings: Surroundings,
    seed: int,
    phrase_count: int = PHRASES,
) -> dict[str, bytes]:
    """A scorer's sections, with DURS, HYPR, STRI and WORD added."""
    rng, scorer = np.random.default_rng(seed), Model(sections)
    sections = {**sections, **_durations(rng, Talker(speech, alignments, held_out=False), scorer)}
    talker = Talker(speech, alignments, held_out=True)
    phrase_count = min(phrase_count, sum(len(speech.utterances[i].words) for i in talker.chosen))
    phrases = spoken_phrases(rng, talker, round(SPOKEN_SHARE * phrase_count))
    if not any(len(phrase.pronunciations[0]) >= SHORTEST_IN_CONTEST for phrase in phrases):
        raise EarmarkError("the speakers set aside for fitting thresholds say too little: add sentences")
    maker = StreamMaker(scorer, talker, surroundings)
    running, alone = maker.running(rng), maker.alone(rng, phrases)
    everyday = sorted({word for i in talker.chosen for word in speech.utterances[i].words})
    phrases += random_phrases(rng, everyday, phrase_count - len(phrases))
    most = COMMON_PER_HOUR * running.hours + SPARE_PEAKS
    phrases = [phrase for phrase in phrases if len(running.occurrences(phrase)) < most]
    statistics = measure_statistics(alignments, running, len(scorer.phones))

    guess = {name: FIRST_GUESS.get(name, 0.0) for name in FEATURES}
    guessing = Model({**sections, **hyperplane_section(guess, guess)})
    entrants = [p for p in phrases if p.source and len(p.pronunciations[0]) >= SHORTEST_IN_CONTEST]
    entrants = entrants[:MOST_ENTRANTS]
    with ThreadPoolExecutor(len(AIMS)) as pool:  # the search lets go of the interpreter's lock
        searches = (running, phrases, RATES[-1]), (alone, entrants, AIMS[-1].rates[-1])
        spoken, lone = progress(
            pool.map(lambda each: _search(guessing, *each), searches), "searching", "stream"
        )
        fits = pool.map(lambda aim: _fit(aim, sections, spoken, lone, statistics, seed), AIMS)
        planes, calibrations = zip(*progress(fits, "fitting thresholds", "hyperplane"), strict=True)
    sections |= hyperplane_section(*planes) | strictness_section(statistics, *calibrations)
    calls = maker.calls(rng, short_phrases(rng, talker, CALLS_A_PHRASE * phrase_count))
    return sections | fit_words(sections, calls)


def _durations(rng: np.random.Generator, talker: Talker, scorer: Model) -> dict[str, bytes]:
    talks = [talker.talk(rng, 500, isolated=i % 2 == 0) for i in range(DURATION_TALKS)]
    phones, frames = (
        np.concatenate([getattr(talk, name) for talk in talks]) for name in ("phones", "stretched")
    )
    return durations_section(phones, frames, scorer.step_frames, len(scorer.phones))


@dataclass(frozen=True)
class Searched:
    stream: Stream
    trials: dict[Phrase, Trial]


def _search(model: Model, stream: Stream, phrases: Sequence[Phrase], rate: float) -> Searched:
    """Each phrase's calls, and at least `rate` of its impostors an hour."""
    keep = round((rate + COMMON_PER_HOUR) * stream.hours) + SPARE_PEAKS
    trials = run_trials(model, stream, phrases, keep) if phrases else []
    return Searched(stream, {trial.phrase: trial for trial in trials})


def _fit(
    aim: Aim,
    sections: Mapping[str, bytes],
    running: Searched,
    alone: Searched,
    statistics: PhoneStatistics,
    seed: int,
) -> tuple[dict[str, float], Calibration]:
    if not any(len(each.trials[phrase].hits.raw) for each in (running, alone) for phrase in alone.trials):
        raise EarmarkError(NONE_HEARD)
    scorer, hours = Model(sections), running.stream.hours + alone.stream.hours
    unused = ("pause", "prominence") * aim.anywhere + CTC_FEATURES * (not scorer.has_ctc)
    unused += ("pause",) * (not scorer.has_levels)  # prominence is then the same
    guess = {name: FIRST_GUESS.get(name, 0.0) for name in FEATURES if name not in unused}
    lone, spoken = list(alone.trials.values()), [running.trials[phrase] for phrase in alone.trials]
    impostors = [pooled(one.impostors, other.impostors) for one, other in zip(lone, spoken, strict=True)]
    game = contest(impostors, [(lone, aim.alone_share), (spoken, 1 - aim.alone_share)], aim.rates * hours)
    plane = evolve(game, guess, seed)

    model = Model({**sections, **hyperplane_section(plane, plane)})
    trials = [
        retried(model, running.stream, phrase, trial.impostors.spans, NARROW_NATS)
        for phrase, trial in running.trials.items()
    ]
    calls = [retried(model, (running if aim.anywhere else alone).stream, phrase) for phrase in running.trials]
    # The user's unit is false alarms in an hour of continuous speech, so lone words set no threshold.
    return plane, calibrate(statistics, trials, running.stream.hours, calls)
