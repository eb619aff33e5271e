"""Sets speech among noises and behind a microphone, a batch at a time, on whatever device trains.

All of it is done to mel power, [crops, frames, bands]. Levels are compared at their loudest frames, which
pauses do not dilute.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from earmark_tools.augment.settings import Augmentation

# The quantiles of the ratio of speech to noise. The last leave digital silence between the words.
SNR_SHARES, ABOVE_MEDIAN_DB = (0, 0.5, 0.8, 0.98, 1), (0, 15, 45, 245)
LAYER_SHARES = 1, 0.65, 0.33  # of crops that have a first noise, a second and a third
# While it waits for a command, the runtime holds the level near the caller's.
HELD_SHARE, HELD_SHARE_WITH_TALKER = 0.12, 0.8
HELD_DB = -6, 4
FAINTEST = 1e-12


class Mixture(NamedTuple):
    """Levels are of the loudest band, [crops, 1], and far below all else where they do not apply."""

    mel_power: Tensor
    held_db: Tensor  # the tracked level falls no lower
    talker_db: Tensor  # the peak of the talker in the background


class BatchRandom:
    """Draws a value for each crop, shaped to broadcast over its frames and bands."""

    def __init__(self, seed: int, crops: int, device: torch.device) -> None:
        self.crops, self.device = crops, device
        self._generator = torch.Generator(device).manual_seed(seed)

    def uniform(self, low: float, high: float) -> Tensor:
        return torch.empty(self.crops, 1, 1, device=self.device).uniform_(
            low, high, generator=self._generator
        )

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.crops, *shape, device=self.device, generator=self._generator)

    def below(self, count: int) -> Tensor:
        return torch.randint(count, (self.crops,), device=self.device, generator=self._generator)

    def chance(self, share: float) -> Tensor:
        return self.uniform(0, 1) < share

    def curve(self, points: int, ripples: int) -> Tensor:
        """[crops, 1, points]: smooth, with a spread of 1."""
        k = torch.arange(1, ripples + 1, device=self.device)[:, None]
        waves = torch.cos(math.pi * k * torch.linspace(0, 1, points, device=self.device)) / k.sqrt()
        return self.normal(1, ripples) @ (waves / waves.square().sum(0).mean().sqrt())


def mix(
    random: BatchRandom, speech: Tensor, others: Tensor, noises: Tensor, settings: Augmentation
) -> Mixture:
    """`others` is speech for the background. `noises` is a stock of longer ones. All have a peak of 1."""
    _, frames, bands = speech.shape
    speech = _unit(_other_voice(random, speech, settings.voice_spread))
    noise = torch.zeros_like(speech)
    for share in LAYER_SHARES:
        gains = _power(5 * random.curve(bands, 8) + random.uniform(-10, 0)) * random.chance(share)
        noise.addcmul_(_excerpts(random, noises, frames), gains)
    talks = random.chance(settings.talker_share)
    below = random.uniform(0, 1) * (settings.faintest_talker_db - settings.loudest_talker_db)
    talker = others * (_power(-settings.loudest_talker_db - below) * talks)
    noise = talker.addcmul(_unit(noise), _power(-_snr_db(random, settings)))
    # Speech and noise of the same power in a band add to anything from nothing to twice their sum.
    # The fewer bins a band has, the less that averages out.
    spread = torch.linspace(0.6, 0.25, bands, device=random.device)
    phases = random.normal(frames, bands).mul_(spread).clamp_(-0.95, 0.95)
    mixed = (speech + noise).addcmul_((speech * noise).sqrt_(), phases, value=2)
    microphone = _microphone(random, bands)
    mixed.add_(_bangs(random, noises, frames, settings.bang_share)).mul_(microphone)

    held = random.uniform(0, 1) < torch.where(talks, HELD_SHARE_WITH_TALKER, HELD_SHARE)
    floor = speech.amax(1, keepdim=True) * _power(random.uniform(*HELD_DB)) * held
    levels = (
        10 * (x * microphone).amax(2).clamp_min(FAINTEST**2).log10()
        for x in (floor, talker.amax(1, keepdim=True))
    )
    return Mixture(mixed, *levels)


def _other_voice(random: BatchRandom, speech: Tensor, spread: float) -> Tensor:
    """Moves each formant a little, sharpens or blurs them all, and lets the colour and the level wander."""
    bands = speech.shape[2]
    band = torch.arange(bands, device=random.device)
    places = (band + 0.4 * spread * random.curve(bands, 4)).clamp(0, bands - 1)
    moved = (1 - (band[:, None] - places).abs()).relu()
    blur = (-((band[:, None] - band) ** 2) / 8).softmax(0)
    bent = torch.lerp(moved, moved @ blur, spread * random.uniform(-0.25, 0.15))
    db = (10 * (speech + FAINTEST).log10_()) @ bent
    db.add_(3 * spread * random.curve(bands, 8)).add_(2 * spread * random.curve(speech.shape[1], 24).mT)
    return _power(db).mul_(speech > 0)


def _snr_db(random: BatchRandom, settings: Augmentation) -> Tensor:
    quantile = random.uniform(0, 1)
    snr_db = [settings.lowest_snr_db, *(settings.median_snr_db + above for above in ABOVE_MEDIAN_DB)]
    ramps = zip(SNR_SHARES, SNR_SHARES[1:], snr_db, snr_db[1:], strict=False)
    rises = [((quantile - a) / (b - a)).clamp(0, 1) * (high - low) for a, b, low, high in ramps]
    return snr_db[0] + torch.stack(rises).sum(0)


def _excerpts(random: BatchRandom, noises: Tensor, frames: int) -> Tensor:
    windows = noises.unfold(1, frames, 1).mT
    return windows[random.below(len(windows)), random.below(windows.shape[1])]


def _bangs(random: BatchRandom, noises: Tensor, frames: int, share: float) -> Tensor:
    """In some crops, a moment of noise far louder than the speech."""
    since = torch.arange(frames, device=random.device)[:, None] - random.uniform(0, frames)
    during = (since >= 0) & (since < random.uniform(5, 25)) & random.chance(share)
    return _unit(_excerpts(random, noises, frames) * during) * _power(random.uniform(0, 25))


def _microphone(random: BatchRandom, bands: int) -> Tensor:
    """A tilt, and now and then no bass or no treble."""
    band = torch.linspace(0, 1, bands, device=random.device)
    bass = random.chance(0.25) * random.uniform(50, 200) * (random.uniform(0.03, 0.2) - band).relu()
    treble = random.chance(0.15) * random.uniform(100, 500) * (band - random.uniform(0.7, 1)).relu()
    return _power((2 + 5 * random.normal(1, 1)) * band - bass - treble)


def _unit(mel_power: Tensor) -> Tensor:
    """Scaled to a peak of 1, unless there is nothing to hear."""
    return mel_power / (mel_power.sum(2, keepdim=True).amax(1, keepdim=True) + 1e6 * FAINTEST)


def _power(db: Tensor) -> Tensor:
    return (db * (math.log(10) / 10)).exp_()
