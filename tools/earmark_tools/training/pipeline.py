"""From transcribed speech to a finished table, in three stages that can each be run alone."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from earmark.cli.messages import tell
from earmark.event import RATE
from earmark.runtime.container import pack, unpack
from earmark.runtime.model import SCOUT_TAG
from earmark_tools.augment.scene import SceneSimulator
from earmark_tools.augment.style import Talker
from earmark_tools.augment.surroundings import Surroundings, gather, has_surroundings
from earmark_tools.commands import fit_commands
from earmark_tools.corpus import Speech, prepare
from earmark_tools.decision import fit_decision
from earmark_tools.decision.foreign import fit_foreign
from earmark_tools.hmm.alignments import Alignments, align_corpus, fingerprint, in_english
from earmark_tools.stages import digest
from earmark_tools.training.batches import batches
from earmark_tools.training.checkpoint import Checkpoint, Leg
from earmark_tools.training.distributed import World
from earmark_tools.training.examples import Examples
from earmark_tools.training.learning import learn
from earmark_tools.training.quantise import scorer_sections
from earmark_tools.training.recipe import Recipe
from earmark_tools.training.runs import CHECKPOINT, Request, continued, starting_point
from earmark_tools.training.validation import Validation, plot_validations

RANGE_BATCHES, RANGE_CROPS = 16, 8  # that the quantiser measures the activations on
PLOT = "validation.png"


@dataclass(frozen=True)
class TrainingData:
    speech: Speech
    alignments: Alignments
    surroundings: Surroundings

    @property
    def english(self) -> Alignments:
        """Trial keywords are English, so validation and most calibration hear nothing else."""
        return in_english(self.speech, self.alignments)

    def examples(self, recipe: Recipe) -> Examples:
        talker = Talker(self.speech, self.alignments, held_out=False, settings=recipe.augmentation)
        return Examples(
            talker, SceneSimulator(self.surroundings, talker, recipe.seed, recipe.front_end.bands), recipe
        )


def load_data(corpora: list[Path], work: Path, seed: int) -> TrainingData:
    speech = prepare(corpora, work, may_lack_speech=has_surroundings)
    return TrainingData(speech, align_corpus(speech, work, seed), gather(corpora, seed))


def learnt(request: Request, world: World) -> tuple[Checkpoint, TrainingData]:
    """The first stage. Only the main process's work folder holds the run."""
    start, recipe = world.broadcast(lambda: starting_point(request))
    data = world.in_turn(lambda: load_data(request.corpora, request.work, recipe.seed))
    held_out = Talker(data.speech, data.english, held_out=True)  # if there is nobody, say so now
    examples = data.examples(recipe)
    samples = Counter[str]()
    for utterance in (data.speech.utterances[i] for i in examples.talker.chosen):
        samples[utterance.corpus] += utterance.length
    hours = {corpus: round(count / RATE / 3600, 2) for corpus, count in samples.items()}
    name = digest(fingerprint(data.speech, data.alignments), data.surroundings.fingerprint())
    run = world.broadcast(lambda: continued(start, Leg(recipe, hours, name)))
    validation = cache(lambda: Validation(held_out, data.surroundings, request.work))

    def validate(run: Checkpoint) -> None:
        measures = validation().measure(quantised(run, examples, "network")[0])
        run.validations.append({"step": run.total_steps, **measures})
        tell(f"step {run.step:,}: " + ", ".join(f"{name} {value}%" for name, value in measures.items()))
        plot_validations(run.validations, request.work / PLOT)

    learn(examples, run, request.work / CHECKPOINT, world, validate)
    return run.snapshot(), data


def quantised(run: Checkpoint, examples: Examples, *networks: str) -> list[dict[str, bytes]]:
    """The sections of each named network's scorer. They are measured on the same batches."""
    heard = np.concatenate(
        [batch.features.cpu() for batch in batches(examples, RANGE_CROPS, range(RANGE_BATCHES), World())]
    )
    recipe = run.recipe
    return [scorer_sections(run.folded(name), heard, recipe.front_end, recipe.phones) for name in networks]


def scorer_of(run: Checkpoint, is_tiny: bool, examples: Examples) -> dict[str, bytes]:
    """The second stage: the twin alone, or the network with the twin as its scout."""
    if is_tiny:
        return quantised(run, examples, "twin")[0]
    network, twin = quantised(run, examples, "network", "twin")
    return network | {SCOUT_TAG: pack(twin)}


def calibrated(scorer: Mapping[str, bytes], data: TrainingData, seed: int) -> dict[str, bytes]:
    """The third stage: the sections of a whole model."""
    sections = _for_keywords({tag: x for tag, x in scorer.items() if tag != SCOUT_TAG}, data, seed)
    sections = fit_commands(sections, data.speech, data.alignments, data.surroundings, seed)
    if SCOUT_TAG in scorer:
        sections[SCOUT_TAG] = pack(_for_keywords(unpack(scorer[SCOUT_TAG]), data, seed))
    return sections


def _for_keywords(scorer: Mapping[str, bytes], data: TrainingData, seed: int) -> dict[str, bytes]:
    sections = fit_decision(scorer, data.speech, data.english, data.surroundings, seed)
    return fit_foreign(sections, data.speech, data.alignments, seed)
