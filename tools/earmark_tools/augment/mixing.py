"""Sets speech among noises and behind a microphone, a batch at a time, on whatever device trains.

All of it is done to mel power, [crops, frames, bands]. Levels are compared at their loudest frames, which
pauses do not dilute.
"""

import math

import torch
from torch import Tensor

from earmark_tools.frontend import BANDS

# The quantiles of the ratio of speech to noise. The last leave digital silence between the words.
SNR_SHARES, SNR_DB = (0, 0.5, 0.8, 0.98, 1), (4, 15, 30, 60, 260)
LAYER_SHARES = 1, 0.65, 0.33  # of crops that have a first noise, a second and a third
FAINTEST = 1e-12


class Dice:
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


def heard(dice: Dice, speech: Tensor, noises: Tensor) -> Tensor:
    """`noises` is a stock to draw on. They are longer than the speech, and all have a peak of 1."""
    frames = speech.shape[1]
    speech = _unit(_other_voice(dice, speech))
    noise = torch.zeros_like(speech)
    for share in LAYER_SHARES:
        gains = _power(5 * dice.curve(BANDS, 8) + dice.uniform(-10, 0)) * dice.chance(share)
        noise.addcmul_(_excerpts(dice, noises, frames), gains)
    noise = _unit(noise) * _power(-_snr_db(dice))
    # Speech and noise of the same power in a band add to anything from nothing to twice their sum.
    # The fewer bins a band has, the less that averages out.
    spread = torch.linspace(0.6, 0.25, BANDS, device=dice.device)
    phases = dice.normal(frames, BANDS).mul_(spread).clamp_(-0.95, 0.95)
    mixed = (speech + noise).addcmul_((speech * noise).sqrt_(), phases, value=2)
    return mixed.add_(_bangs(dice, noises, frames)).mul_(_microphone(dice))


def _other_voice(dice: Dice, speech: Tensor) -> Tensor:
    """Moves each formant a little, sharpens or blurs them all, and lets the colour and the level wander."""
    band = torch.arange(BANDS, device=dice.device)
    places = (band + 0.4 * dice.curve(BANDS, 4)).clamp(0, BANDS - 1)
    moved = (1 - (band[:, None] - places).abs()).relu()
    blur = (-((band[:, None] - band) ** 2) / 8).softmax(0)
    db = (10 * (speech + FAINTEST).log10_()) @ torch.lerp(moved, moved @ blur, dice.uniform(-0.25, 0.15))
    db.add_(3 * dice.curve(BANDS, 8)).add_(2 * dice.curve(speech.shape[1], 24).mT)
    return _power(db).mul_(speech > 0)


def _snr_db(dice: Dice) -> Tensor:
    quantile = dice.uniform(0, 1)
    ramps = zip(SNR_SHARES, SNR_SHARES[1:], SNR_DB, SNR_DB[1:], strict=False)
    rises = [((quantile - a) / (b - a)).clamp(0, 1) * (high - low) for a, b, low, high in ramps]
    return SNR_DB[0] + torch.stack(rises).sum(0)


def _excerpts(dice: Dice, noises: Tensor, frames: int) -> Tensor:
    windows = noises.unfold(1, frames, 1).mT
    return windows[dice.below(len(windows)), dice.below(windows.shape[1])]


def _bangs(dice: Dice, noises: Tensor, frames: int) -> Tensor:
    """In one crop of ten, a moment of noise far louder than the speech."""
    since = torch.arange(frames, device=dice.device)[:, None] - dice.uniform(0, frames)
    during = (since >= 0) & (since < dice.uniform(5, 25)) & dice.chance(0.1)
    return _unit(_excerpts(dice, noises, frames) * during) * _power(dice.uniform(0, 25))


def _microphone(dice: Dice) -> Tensor:
    """A tilt, and now and then no bass or no treble."""
    band = torch.linspace(0, 1, BANDS, device=dice.device)
    bass = dice.chance(0.25) * dice.uniform(50, 200) * (dice.uniform(0.03, 0.2) - band).relu()
    treble = dice.chance(0.15) * dice.uniform(100, 500) * (band - dice.uniform(0.7, 1)).relu()
    return _power((2 + 5 * dice.normal(1, 1)) * band - bass - treble)


def _unit(mel_power: Tensor) -> Tensor:
    """Scaled to a peak of 1, unless there is nothing to hear."""
    return mel_power / (mel_power.sum(2, keepdim=True).amax(1, keepdim=True) + 1e6 * FAINTEST)


def _power(db: Tensor) -> Tensor:
    return (db * (math.log(10) / 10)).exp_()
