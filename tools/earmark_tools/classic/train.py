"""Trains `classic` from transcribed speech to a finished table."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from earmark.files.atomic import write_atomically
from earmark.runtime.container import pack
from earmark_tools.augment.style import Talker
from earmark_tools.augment.surroundings import Surroundings, gather
from earmark_tools.classic.correction import Correction, fit_correction
from earmark_tools.classic.features import CEPSTRAL, Scaling, features_of
from earmark_tools.classic.frames import (
    FRAMES_PER_HOUR,
    Frames,
    choose,
    everyday_disturbance,
    labelled_frames,
)
from earmark_tools.classic.model import STEP_FRAMES, Classic
from earmark_tools.classic.quantise import scorer_sections
from earmark_tools.classic.reduction import Machine, reduced, refined, smo_machine
from earmark_tools.commands import fit_commands
from earmark_tools.corpus import Speech, prepare
from earmark_tools.decision import fit_decision
from earmark_tools.hmm import Alignments, align_corpus, fingerprint
from earmark_tools.hmm.loop import PhoneLoop, phone_loop
from earmark_tools.hmm.model import Hmm
from earmark_tools.hmm.segments import hmm_from_segments
from earmark_tools.stages import cached, digest

COMMAND_TRIALS = 0.6  # of the usual number: this scorer is slow, but must get enough right to fit on
TRIAL_PHRASES = 200  # that the hyperplanes and thresholds are fitted on
CHUNK = 100_000  # frames that are scaled at a time


@dataclass(frozen=True)
class Recipe:
    """The sizes are the largest that leave the table under 512 kB."""

    hours: float = 14  # of speech that the SVM is refined on
    smo_frames: int = 10_000
    vectors: int = 2048
    rounds: int = 100
    hmm_hours: float = 4
    states: int = 400
    gaussians: int = 1200
    validation_hours: float = 0.5


def train_classic(
    corpora: list[Path], output: Path, work: Path, seed: int, recipe: Recipe | None = None
) -> None:
    """Carries on from whatever `work` holds of the same corpus, seed and recipe."""
    speech = prepare(corpora, work)
    alignments = align_corpus(speech, work, seed)
    surroundings = gather(corpora, seed)
    model = float_model(speech, alignments, surroundings, work, seed, recipe or Recipe())
    sections = fit_decision(scorer_sections(model), speech, alignments, surroundings, seed, TRIAL_PHRASES)
    write_atomically(
        output, pack(fit_commands(sections, speech, alignments, surroundings, seed, COMMAND_TRIALS))
    )


def folder_of(
    speech: Speech, alignments: Alignments, surroundings: Surroundings, work: Path, seed: int, recipe: Recipe
) -> Path:
    return (
        work / f"classic-{digest(recipe, seed, fingerprint(speech, alignments), surroundings.fingerprint())}"
    )


def float_model(
    speech: Speech, alignments: Alignments, surroundings: Surroundings, work: Path, seed: int, recipe: Recipe
) -> Classic:
    folder = folder_of(speech, alignments, surroundings, work, seed, recipe)
    held_out = choose(speech, alignments, True, recipe.validation_hours, seed)
    training = choose(speech, alignments, False, recipe.hours, seed)

    @cache
    def heard() -> Frames:
        disturb = everyday_disturbance(surroundings, Talker(speech, alignments, held_out=False), seed)
        return cached(
            folder / "frames.npz",
            Frames,
            lambda: labelled_frames(speech, alignments, training, features_of, disturb),
        )

    scaling = cached(folder / "scaling.npz", Scaling, lambda: Scaling.of(heard().features))

    @cache
    def frames() -> Frames:
        for at in range(0, len(heard().features), CHUNK):
            heard().features[at : at + CHUNK] = scaling.apply(heard().features[at : at + CHUNK])
        return heard()

    def corrector() -> Hmm:
        some = frames().head(int(recipe.hmm_hours * FRAMES_PER_HOUR))
        cepstra = some.features[:, :CEPSTRAL].astype(np.float32)
        return hmm_from_segments(cepstra, some.phones, some.ends, recipe.states, recipe.gaussians)

    def svm() -> Machine:
        whole = cached(folder / "smo.npz", Machine, lambda: smo_machine(frames(), recipe.smo_frames, seed))
        small = cached(
            folder / "reduced.npz", Machine, lambda: reduced(whole, recipe.vectors, frames(), seed)
        )
        return refined(small, frames(), recipe.rounds, folder / "checkpoint.npz", seed)

    hmm = cached(folder / "hmm.npz", Hmm, corrector)
    loop = cached(folder / "loop.npz", PhoneLoop, lambda: phone_loop(hmm, frames().phones))
    model = Classic(scaling, cached(folder / "svm.npz", Machine, svm), hmm, loop, Correction(0, 0))
    validation = labelled_frames(speech, alignments, held_out, features_of)
    truth = validation.labels[STEP_FRAMES - 1 :: STEP_FRAMES]
    return replace(
        model, correction=fit_correction(*model.opinions(scaling.apply(validation.features)), truth)
    )
