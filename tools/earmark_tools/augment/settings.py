"""How often each kind of augmentation is used, and how strongly. A recipe's `augmentation` holds these."""

from dataclasses import dataclass
from typing import Annotated

Share = Annotated[float, 0, 1]
Decibels = Annotated[float, -20, 100]


@dataclass(frozen=True)
class Augmentation:
    corpus_power: Share = 0.7  # a corpus is drawn by its hours to this power, so a small one is not drowned
    foreign_weight: Annotated[float, 0.01, 100] = 0.5  # of speech that is not English
    # A text that is said more often is drawn as if this often, or a network hears "up" for a lone "off".
    most_takes: Annotated[int, 1, 10**9] = 300
    isolated_share: Share = 0.4  # of crops that hold words said alone
    shuffled_share: Share = 0.25
    long_pause_share: Share = 0.2
    fast_share: Share = 0.1  # of phrases, said 1.25 to 2 times as fast
    child_share: Share = 0.1  # of voices, with a much shorter vocal tract
    voice_spread: Share = 0.4  # how far each voice's formants, colour and level are bent
    room_share: Share = 0.65
    loudspeaker_share: Share = 0.15  # of those in a room
    clipped_share: Share = 0.04
    bang_share: Share = 0.1
    lowest_snr_db: Decibels = 4.0
    median_snr_db: Decibels = 15.0
    talker_share: Share = 0.2  # of crops in which one other person talks in the background
    loudest_talker_db: Decibels = 9.0  # below the caller
    faintest_talker_db: Decibels = 32.0
