"""A small `classic`, trained on the corpus of chords."""

import numpy as np
import pytest

from chord_corpus import write_speakers
from earmark_tools.augment.surroundings import Surroundings
from earmark_tools.classic import reduction
from earmark_tools.classic.train import Recipe, float_model


@pytest.fixture(scope="session")
def recipe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reduction, "STEPS_PER_ROUND", 25)
        yield Recipe(smo_frames=600, vectors=256, rounds=2, states=150, gaussians=200)


@pytest.fixture(scope="session")
def unheard(tmp_path_factory):
    """Other speakers of the same language."""
    folder = tmp_path_factory.mktemp("unheard")
    write_speakers(folder, range(200, 203), 4, np.random.default_rng(1))
    return folder


@pytest.fixture(scope="session")
def surroundings():
    hiss = np.random.default_rng(0).normal(size=20_000).astype(np.float32)
    return Surroundings([np.ones(1)], [], [hiss], [hiss])


@pytest.fixture(scope="session")
def model(corpus, surroundings, recipe):
    return float_model(corpus.speech, corpus.alignments, surroundings, corpus.work, 0, recipe)
