"""Fits the tests of commands: each is made as strict as it can be while it refuses only a set share of the
commands that were heard rightly. So a better scorer lets fewer near misses through, and refuses no more.

The trials are heard once, under tests that pass nearly everything, and each command's misfits are read back
from its scores.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from earmark.event import Event
from earmark.grammar.calibration import (
    PAUSE_STEEPNESS,
    SHORT_WORD,
    CommandCalibration,
    calibration_section,
)
from earmark.grammar.misfits import misfits_section
from earmark.grammar.table import word_lengths
from earmark.grammar.tuning import tuning_for
from earmark.runtime import Model
from earmark_tools.augment.style import Talker
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.commands.trials import AS_SAID, SENTENCES, TALK, WORDS, CommandTrial, TrialMaker
from earmark_tools.commands.weighing import fit_foreign_ease, fit_misfits
from earmark_tools.corpus import Speech
from earmark_tools.decision.streams import StreamMaker
from earmark_tools.hmm.alignments import Alignments, in_english
from earmark_tools.stages import progress

PHRASES, WORD_GRAMMARS, TALK_HOURS, TALK_WORDS = 720, 12, 0.75, 200
LAX = CommandCalibration(
    0.25, 20, 0, 20, 0, 0, before=14, after=10, gain=-4, gain_growth=2, lead=0, stray=15, rate_slope=0
)
# The shares of right commands that each test refuses: of sentences, and of single words.
WORD_REFUSALS = 0.025, 0.025
WHOLE_REFUSALS = 0.02, 0.025  # the first is of those that pass every other test
PAUSE_REFUSALS = 0.015
# Of those whose words fit: many are learners', who do add syllables. Past the top, short words slip by.
STRAY_REFUSALS, STRAYS = 0.035, (3.0, 9.0)
# The least that is allowed in the pauses: the trials are cut too close to hold a breath or a click.
BREATH_BEFORE, BREATH_AFTER = 4.0, 0.7
WRONG_STOPPED, LEADS = 0.65, (2.5, 4.0)  # the share of wrong choices that the lead stops, and its bounds
LEAST_GAIN, LEAST_GAIN_GROWTH = 2.0, 4.0  # below these, noise that sounds like no phone passes
SLOPE, RATE_SLOPES = 0.5, (0.3, 1.5)
LEAST_COMMANDS = 50  # of a kind, to fit on
MOST_WORDS = 16


@dataclass(frozen=True)
class Observations:
    """A row for each command that was heard under LAX."""

    names: np.ndarray  # of its trial
    right: np.ndarray
    misfits: np.ndarray  # [commands, MOST_WORDS], padded with -inf
    phones: np.ndarray  # likewise, padded with 0
    before: np.ndarray
    after: np.ndarray
    gain: np.ndarray
    lead: np.ndarray
    word_lead: np.ndarray  # over the rivals that met it before its end

    @property
    def words(self) -> np.ndarray:
        return np.count_nonzero(self.phones, axis=1)

    def scores(self, tests: CommandCalibration) -> np.ndarray:
        """As edge/src/commands/verdict.h has them, but with stray syllables as dear as under LAX."""
        scores = (
            tests.word_allowance(self.words) - self.misfits.max(axis=1),
            PAUSE_STEEPNESS * tests.slope * (tests.before - self.before),
            PAUSE_STEEPNESS * (tests.after - self.after),
            tests.slope * (self.gain - tests.least_gain(self.phones.sum(axis=1))),
            self.lead - tests.lead,
        )
        return np.min(scores, axis=0)


def _measures(event: Event, lengths: np.ndarray) -> tuple[np.ndarray | float, ...]:
    """The last seven fields of Observations."""
    assert event.sentence
    sentence, phones = event.sentence, lengths[list(event.sentence.labels)]
    is_word = phones > 0
    fits, phones = np.array(sentence.fits)[is_word][:MOST_WORDS], phones[is_word][:MOST_WORDS]
    misfits = LAX.word_allowance(np.array(len(phones))) - fits
    padding = 0, MOST_WORDS - len(phones)
    return (
        np.pad(misfits, padding, constant_values=-np.inf),
        np.pad(phones, padding),
        LAX.before - sentence.before / LAX.slope / PAUSE_STEEPNESS,
        LAX.after - sentence.after / PAUSE_STEEPNESS,
        LAX.least_gain(phones.sum()) + sentence.whole / LAX.slope,
        min(sentence.leads),
        np.array(sentence.leads)[is_word].min(),
    )


def observe(sections: Mapping[str, bytes], trials: Iterable[CommandTrial]) -> Observations | None:
    model, rows = Model({**sections, **calibration_section(LAX)}), []
    for trial in trials:
        lengths = np.array(word_lengths(trial.grammar.labels, trial.grammar.language))
        # The usual search would lose the sentences that fit worst, and so hide how badly a word can fit.
        tuning = tuning_for(model).widened() if trial.name == AS_SAID else None
        for events, wanted in zip(trial.heard(model, tuning), trial.wanted, strict=True):
            rows += [(trial.name, event.text == wanted, *_measures(event, lengths)) for event in events]
    return Observations(*map(np.array, zip(*rows, strict=True))) if rows else None


def fit_tests(seen: Observations, foreign_ease: float) -> CommandCalibration | None:
    """None if there is too little to fit on."""
    said, sentences, words = (seen.right & (seen.names == name) for name in (AS_SAID, SENTENCES, WORDS))
    mistaken = ~seen.right & (seen.names == SENTENCES)
    if min(said.sum(), sentences.sum(), words.sum()) < LEAST_COMMANDS:
        return None
    tail = np.quantile(seen.misfits[said][seen.phones[said] > 0], [0.96, 0.99])
    spread, worst = float(tail[1] - tail[0]) / math.log(4), seen.misfits.max(axis=1)
    allowance = float(np.quantile((worst - spread * np.log(seen.words))[said], 1 - WORD_REFUSALS[0]))
    gain = max(np.quantile(seen.gain[words], WHOLE_REFUSALS[1]), LEAST_GAIN)
    before, after = (
        float(np.quantile(pause[sentences | words], 1 - PAUSE_REFUSALS))
        for pause in (seen.before, seen.after)
    )
    tests = CommandCalibration(
        SLOPE,
        allowance=allowance,
        spread=spread,
        lone=float(np.quantile(worst[words], 1 - WORD_REFUSALS[1])),
        clear=float(np.median(worst[words])),
        foreign_ease=foreign_ease,
        before=max(before, BREATH_BEFORE),
        after=max(after, BREATH_AFTER),
        gain=float(gain),
        gain_growth=0,
        lead=float(np.quantile(np.append(seen.lead[mistaken].clip(*LEADS), LEADS), WRONG_STOPPED)),
        stray=LAX.stray,
        rate_slope=0,
    )
    # Within a sentence that has no choices, the only rivals are stray syllables.
    stray_leads = seen.word_lead[said & (seen.scores(replace(tests, lead=0, gain=0)) >= 0)]
    stray = float(np.quantile((LAX.stray - stray_leads).clip(*STRAYS), 1 - STRAY_REFUSALS))
    tests = replace(tests, stray=stray, gain_growth=_gain_growth(seen, tests, sentences))
    return replace(tests, rate_slope=_rate_slope(seen, tests))


def _gain_growth(seen: Observations, tests: CommandCalibration, sentences: np.ndarray) -> float:
    """A faint sentence mostly fails another test too, and room left for it would only let murmurs through."""
    further = np.sqrt(np.maximum(seen.phones.sum(axis=1) - SHORT_WORD, 1))
    growths = ((seen.gain - tests.gain) / further)[sentences & (seen.scores(tests) >= 0)]
    return max(float(np.quantile(growths, WHOLE_REFUSALS[0])) if len(growths) else 0, LEAST_GAIN_GROWTH)


def _rate_slope(seen: Observations, tests: CommandCalibration) -> float:
    """From how the false commands in talk thin out round the threshold."""
    scores = seen.scores(tests)[seen.names == TALK]
    many, few = np.count_nonzero(scores >= -2), np.count_nonzero(scores >= 1)
    return float(np.clip(3 / math.log((many + 1.01) / (few + 1)), *RATE_SLOPES))


def all_trials(maker: TrialMaker, share: float = 1.0, near_misses: bool = True) -> Iterator[CommandTrial]:
    yield from maker.sentence_trials(math.ceil(share * PHRASES), near_misses)
    yield from maker.word_trials(math.ceil(share * WORD_GRAMMARS), near_misses)
    yield maker.talk_trial(share * TALK_HOURS, TALK_WORDS)


def fit_commands(
    sections: Mapping[str, bytes],
    speech: Speech,
    alignments: Alignments,
    surroundings: Surroundings,
    seed: int,
    share: float = 1.0,
) -> dict[str, bytes]:
    """A finished model's sections, with MISF and CMDC added. It hears about 8 hours, or `share` of that.

    Where the speakers set aside say too little in English, both are left out.
    """
    english, rng = in_english(speech, alignments), np.random.default_rng(seed)
    if not (maker := TrialMaker(speech, english, surroundings, seed)).has_enough:
        return dict(sections)
    # The misfits learn from the training speakers, so that the others are left to set the allowances.
    trained, held_out = (
        StreamMaker(Model(sections), Talker(speech, english, is_held_out), surroundings)
        for is_held_out in (False, True)
    )
    weights = fit_misfits(trained, rng, share)
    weighed = {**sections, **misfits_section(weights)}
    seen = observe(
        weighed, progress(all_trials(maker, share, near_misses=False), "fitting commands", "trial")
    )
    tests = seen and fit_tests(seen, fit_foreign_ease(weights, held_out, alignments, rng))
    return weighed | calibration_section(tests) if tests else dict(sections)
