"""What the tests of a command allow a model. `earmark_tools.commands` fits it, and section CMDC holds it.

edge/src/commands/verdict.h gives the tests. Misfits, gains and scores are in nats.
"""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields

import numpy as np

from earmark.errors import EarmarkError
from earmark.runtime.model import Model
from earmark.strictness.prediction import DEFAULT_FA_PER_HOUR

TAG = "CMDC"
SHORT_WORD = 4  # phones
PAUSE_STEEPNESS = 3
FOREIGN_EASE = 8.0  # the fit is on English, and in another language every word may fit worse
LOWEST_THRESHOLD = -4.0
HIGHEST_SHARE = 0.75  # of a perfect score, past which no threshold goes


def growth(phones: np.ndarray) -> np.ndarray:
    """How the misfit of a word that was said grows with its phones."""
    return (np.maximum(phones, SHORT_WORD) / SHORT_WORD) ** 0.4


@dataclass(frozen=True)
class CommandCalibration:
    slope: float  # a score for each nat of misfit or gain
    allowance: float  # the misfit at which a word of up to SHORT_WORD phones is refused, before any lenience
    spread: float  # the further misfit that a word which was said reaches e times more seldom
    lone: float  # the same, for a sentence of one word
    ease: float  # the most that is added to the allowance where the other words fit badly too
    before: float  # the misfit allowed to the silence before a sentence
    after: float
    gain: float  # over the filler, asked of a sentence of up to SHORT_WORD phones
    gain_growth: float  # for the root of its further phones
    lead: float  # asked over a sentence of another meaning
    rate_slope: float  # the rise of the threshold that makes false commands e times rarer

    def word_allowance(self, phones: np.ndarray) -> np.ndarray:
        return self.allowance * growth(phones)

    def lenience(self, words: np.ndarray) -> np.ndarray:
        """Each word is a chance to be refused. With this, a long sentence has no more than a short one."""
        return self.slope * np.where(
            words > 1, self.spread * np.log(np.maximum(words, 1)), self.lone - self.allowance
        )

    def least_gain(self, phones: np.ndarray) -> np.ndarray:
        return self.gain + self.gain_growth * np.sqrt(np.maximum(phones - SHORT_WORD, 0))

    def threshold(self, fa_per_hour: float) -> float:
        if not 0 < fa_per_hour < math.inf:
            raise EarmarkError(f"false alarms an hour must be a number above 0, not {fa_per_hour:g}")
        score = self.rate_slope * math.log(DEFAULT_FA_PER_HOUR / fa_per_hour)
        perfect = self.slope * min(
            self.allowance + self.spread * math.log(2),
            self.lone,
            PAUSE_STEEPNESS * min(self.before, self.after),
        )
        return min(max(score, LOWEST_THRESHOLD), HIGHEST_SHARE * perfect)


# For tables without the section: fitted to the first `standard` and `classic`.
WITH_CTC = CommandCalibration(0.51, 5.6, 2.4, 6.2, 3.5, 4.8, 4, 2, 4.2, 3, 1.5)
FRAMES_ONLY = CommandCalibration(0.6, 4.1, 2, 4.7, 3.5, 9.3, 6.2, 2, 4, 2.5, 1.5)


def calibration_section(calibration: CommandCalibration) -> dict[str, bytes]:
    return {TAG: np.array(astuple(calibration), "<f4").tobytes()}


def read_calibration(sections: Mapping[str, bytes]) -> CommandCalibration:
    if TAG not in sections:
        model = Model({"HEAD": sections["HEAD"]})
        return WITH_CTC if model.columns > len(model.phones) else FRAMES_ONLY
    if len(sections[TAG]) == 4 * len(fields(CommandCalibration)):
        numbers = np.frombuffer(sections[TAG], "<f4")
        found = CommandCalibration(*numbers.tolist())
        if 0.01 <= found.slope <= 4 and 0 <= found.lead < 15 and np.all((numbers >= -10) & (numbers <= 100)):
            return found
    raise EarmarkError("the table is damaged: it cannot set the tests of commands")
