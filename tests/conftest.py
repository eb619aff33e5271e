"""Fixtures that every area's tests share."""

import functools
import io
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def recordings():
    """The folder that holds train/, eval/ and formats/. They are not part of the project."""
    folder = Path(os.environ.get("EARMARK_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the recordings: set EARMARK_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Ten speakers of the language of chords, decoded and aligned."""
    from chord_corpus import aligned_corpus  # loads numba, which most tests do without

    return aligned_corpus(tmp_path_factory.mktemp("corpus"), tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="session")
def say():
    """say(text, voice=, speed=) gives synthesised speech as 16 kHz int16, with its silence trimmed."""
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng to synthesise speech")

    @functools.cache
    def synthesise(text, voice="en-us", speed=150):
        command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(speed), "--", text]
        wave = subprocess.run(command, check=True, capture_output=True).stdout
        samples, rate = soundfile.read(io.BytesIO(wave), dtype="int16")
        loud = np.flatnonzero(np.abs(samples) > 100)
        speech = soxr.resample(samples[loud[0] : loud[-1]] / 2, rate, 16000).astype(np.int16)
        speech.flags.writeable = False
        return speech

    return synthesise
