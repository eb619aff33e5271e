"""Three kinds of cepstra, with the same energy, differences, spectral features and normalisation."""

import numpy as np
from scipy.fft import irfft

from earmark.event import RATE
from earmark_tools.classic.features import CEPSTRAL, Scaling, spectral_features
from earmark_tools.frontend import BINS, HAMMING, power_spectra, tracked_level
from earmark_tools.hmm.cepstra import CEPSTRA, DCT, MEL, spectra_of, with_differences
from earmark_tools.hmm.model import Floats

LPC_ORDER, PLP_ORDER, PLP_BANDS = 16, 12, 21
PRIOR_FRAMES = 100  # that the training speech's mean and variance count for at the start of a sentence


def _bark_filters() -> Floats:
    """[BINS, PLP_BANDS]: Hermansky's critical bands, each weighted by the ear's sensitivity at its centre."""
    bark = 6 * np.arcsinh(np.linspace(0, RATE / 2, BINS) / 600)
    centres = np.linspace(0, bark[-1], PLP_BANDS)
    apart = bark[:, None] - centres
    masking = 10 ** np.minimum(0, np.minimum(apart + 0.5, -2.5 * (apart - 0.5)))
    square = (600 * np.sinh(centres / 6)) ** 2
    filters = masking * (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    filters[:, [0, -1]] = filters[:, [1, -2]]  # the end bands lie half outside the spectrum
    return filters.astype(np.float32)


BARK = _bark_filters()


def predictor(autocorrelation: np.ndarray) -> np.ndarray:
    """Levinson and Durbin's recursion: from [lags, frames], the `a` with x[n] = sum(a[k] x[n - 1 - k])."""
    a = np.zeros_like(autocorrelation[1:])
    error = autocorrelation[0] * (1 + 1e-5)
    for i in range(len(a)):
        reflection = (autocorrelation[i + 1] - np.einsum("kt,kt->t", a[:i], autocorrelation[i:0:-1])) / error
        a[:i] -= reflection * a[:i][::-1]
        a[i] = reflection
        error = error * (1 - reflection**2)
    return a


def all_pole_cepstra(spectra: Floats, order: int) -> Floats:
    """[frames, 12]: c[n] = a[n] + the sum over k < n of (k / n) c[k] a[n - k], counting from 1."""
    a = predictor(irfft(spectra)[:, : order + 1].T.astype(np.float64))
    c = a[: CEPSTRA - 1].copy()
    for n in range(1, len(c)):
        c[n] += np.arange(1, n + 1) / (n + 1) @ (c[:n] * a[:n][::-1])
    return c.T.astype(np.float32)


def raw_features(samples: np.ndarray, kind: str) -> Floats:
    """[frames, 43], in the order of `classic`'s."""
    power = spectra_of(samples)
    if kind == "mfcc":
        cepstra = np.log(power @ MEL + 1) @ DCT[:, 1:]
    elif kind == "lpc":
        cepstra = all_pole_cepstra(power + 1, LPC_ORDER)
    else:  # the ear's sensitivity stands in for pre-emphasis, and a cube root for loudness
        cepstra = all_pole_cepstra(np.cbrt(power_spectra(samples, window=HAMMING) @ BARK + 1), PLP_ORDER)
    energy = 10 * np.log10(power.sum(axis=1) + 1)
    energy -= tracked_level(energy)
    differences = with_differences(np.column_stack([energy, cepstra]))
    return np.hstack([differences, spectral_features(samples, power, energy)])


def normalised(features: Floats, scaling: Scaling) -> Floats:
    """Each cepstral feature less its mean so far in the sentence, over its deviation so far."""
    scaled = scaling.apply(features)
    cepstral = scaled[:, :CEPSTRAL]
    count = np.arange(1, len(scaled) + 1, dtype=np.float32)[:, None] + PRIOR_FRAMES
    cepstral -= np.cumsum(cepstral, axis=0) / count
    cepstral /= np.sqrt((np.cumsum(cepstral**2, axis=0) + PRIOR_FRAMES) / count)
    return scaled
