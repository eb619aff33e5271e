"""The settings of the commands stage that hold for any network."""

from dataclasses import dataclass, replace

from earmark.grammar.acoustics import AcousticWeights
from earmark.runtime.model import Model


@dataclass(frozen=True)
class Following:
    """How the caller is told from the background. edge/src/commands/caller.h says what these mean."""

    over_room_db: float = 6.0
    under_caller_db: float = 11.0
    faint_db: float = 20.0
    floor_over_room_db: float = 20.0
    fading_db_per_second: float = 24.0
    silence_per_db: float = 1.0  # nats
    loud_weight: float = 3.0
    faint_cost: float = 1.0  # nats for each 30 ms


@dataclass(frozen=True)
class Tuning:
    """Costs are in nats. edge/src/commands/commands.h says what most of them mean."""

    acoustic: AcousticWeights
    following: Following = Following()
    filler_phone: float = 3.0  # what the filler pays for each phone
    slack: float = 20.0
    reserve: float = 25.0
    rivalry: float = 6.0
    intrusion: float = 6.0  # a sentence may begin after this much more sound than its test allows
    doubt: float = 0.5  # for each 30 ms
    least_speech: float = 15.0
    over_decoy: float = 0.5  # the lead needed over a decoy, which is said less often than a rival
    negation: float = 10.5  # of "don't" before a sentence: over its phones' bonus, or any noise could be it
    hesitation: float = 4.0  # of an "um"
    pause_per_second: float = 4.0  # of silence within a sentence
    pause_ms: int = 420  # before a sentence
    answer_ms: int = 400  # after one that cannot go on, the scorer's delay included
    hesitation_ms: int = 1050  # of silence after one that can
    ending_ms: int = 630  # after other speech
    patience_ms: int = 1800  # after an incomplete sentence
    negation_ms: int = 3500  # after "don't"

    def widened(self) -> "Tuning":
        """For a search that keeps a sentence however badly it fits, and after any speech."""
        return replace(self, filler_phone=10, slack=100, reserve=100, intrusion=30)


def tuning_for(model: Model) -> Tuning:
    if model.has_ctc:
        return Tuning(AcousticWeights())
    return Tuning(AcousticWeights(frame_weight=1.0, phone_bonus=1.5, prior_weight=0), doubt=1.0, negation=7.0)
