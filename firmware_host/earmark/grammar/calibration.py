"""What the tests of a command allow a model. `earmark_tools.commands` fits it, and section CMDC holds it.

edge/src/commands/verdict.h gives the tests. Misfits, gains and scores are in nats.
"""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields, replace

import numpy as np

from earmark.errors import EarmarkError
from earmark.runtime.model import Model
from earmark.strictness.prediction import DEFAULT_FA_PER_HOUR

TAG = "CMDC"
SHORT_WORD = 4  # phones
PAUSE_STEEPNESS = 3
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = -4.0, 3.0
HIGHEST_SHARE = 0.75  # of a perfect score, past which no test goes


@dataclass(frozen=True)
class CommandCalibration:
    slope: float  # a score for each nat of gain
    allowance: float  # the misfit at which a word is refused, before the spread is added
    spread: float  # the further misfit that a word which was said reaches e times more seldom
    lone: float  # the allowance of a sentence of one word
    clear: float  # the misfit of a short word that is well heard
    foreign_ease: float  # for each phone: in another language, every word fits worse
    before: float  # the sound allowed in the pause before a sentence
    after: float  # the misfit allowed to the silence after it
    gain: float  # over the filler, asked of a sentence of up to SHORT_WORD phones
    gain_growth: float  # for the root of its further phones
    lead: float  # asked over a sentence of another meaning
    stray: float  # how much better a further syllable between two words may fit
    rate_slope: float  # the rise of the threshold that makes false commands e times rarer

    def word_allowance(self, words: np.ndarray) -> np.ndarray:
        """Each word is a chance to be refused. With this, a long sentence has no more than a short one."""
        return np.where(words > 1, self.allowance + self.spread * np.log(np.maximum(words, 1)), self.lone)

    def least_gain(self, phones: np.ndarray, ease: float = 0) -> np.ndarray:
        """`ease` is taken off for each further phone, but never more than half of the growth."""
        further = np.maximum(phones - SHORT_WORD, 0)
        growth = self.gain_growth * np.sqrt(further)
        return self.gain + growth - np.minimum(ease * further, growth / 2)

    def threshold(self, fa_per_hour: float) -> float:
        if not 0 < fa_per_hour < math.inf:
            raise EarmarkError(f"false alarms an hour must be a number above 0, not {fa_per_hour:g}")
        score = self.rate_slope * math.log(DEFAULT_FA_PER_HOUR / fa_per_hour)
        return min(max(score, LOWEST_THRESHOLD), HIGHEST_THRESHOLD)

    def passable(self, threshold: float) -> "CommandCalibration":
        """With each allowance wide enough for a command that is well heard to reach the threshold."""
        perfect = threshold / HIGHEST_SHARE
        return replace(
            self,
            allowance=max(self.allowance, self.clear + perfect - self.spread * math.log(2)),
            lone=max(self.lone, self.clear + perfect),
            before=max(self.before, perfect / PAUSE_STEEPNESS / self.slope),
            after=max(self.after, perfect / PAUSE_STEEPNESS),
        )


# For tables without the section: fitted to the first `standard` and `classic`, with the plain misfits.
WITH_CTC = CommandCalibration(0.51, 2.9, 3.2, 1.4, -0.5, 0.4, 4.8, 1, 2, 4.2, 3, 7, 1.5)
FRAMES_ONLY = CommandCalibration(0.6, 3.3, 1.8, 1.5, -0.1, 0.4, 9.3, 2.2, 2, 4, 2.5, 7, 1.5)


def calibration_section(calibration: CommandCalibration) -> dict[str, bytes]:
    return {TAG: np.array(astuple(calibration), "<f4").tobytes()}


def read_calibration(sections: Mapping[str, bytes]) -> CommandCalibration:
    if TAG not in sections:
        return WITH_CTC if Model({"HEAD": sections["HEAD"]}).has_ctc else FRAMES_ONLY
    if len(sections[TAG]) == 4 * len(fields(CommandCalibration)):
        numbers = np.frombuffer(sections[TAG], "<f4")
        found = CommandCalibration(*numbers.tolist())
        if 0.01 <= found.slope <= 4 and 0 <= found.lead < 15 and np.all((numbers >= -10) & (numbers <= 100)):
            return found
    raise EarmarkError("the table is damaged: it cannot set the tests of commands")
