"""Decides where a run begins: afresh, from a snapshot, or where its work folder left off."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from earmark.cli.messages import tell
from earmark.errors import EarmarkError
from earmark_tools.training.checkpoint import Checkpoint, Leg, read_checkpoint
from earmark_tools.training.growth import check_growth, grown
from earmark_tools.training.network import networks_of
from earmark_tools.training.recipe import Recipe, differences, read_recipe

CHECKPOINT = "checkpoint.pt"
FINE_TUNING_STEPS, FINE_TUNING_RATE = 1500, 4e-4


@dataclass(frozen=True)
class Request:
    corpora: list[Path]
    work: Path
    snapshot: Path | None = None
    recipe_file: Path | None = None
    options: dict[str, Any] = field(default_factory=dict)  # settings that outrank the file's


def starting_point(request: Request) -> tuple[Checkpoint | None, Recipe]:
    """The weights to go on from, if any. A setting that the request leaves out stays as they had it."""
    parent = read_checkpoint(request.snapshot) if request.snapshot else None
    if (request.work / CHECKPOINT).exists():
        start = read_checkpoint(request.work / CHECKPOINT)
        recipe = start.recipe
        if parent and parent.name != start.origin:
            raise EarmarkError(
                f"{request.work} holds a run that did not begin with {request.snapshot}: give another --work"
            )
    elif parent:
        start = replace(parent, step=0, origin=parent.name, states=[])
        recipe = replace(
            parent.recipe,
            steps=FINE_TUNING_STEPS,
            rate=FINE_TUNING_RATE,
            twin_pace=Recipe.twin_pace,
            falling_share=Recipe.falling_share,
        )
    else:
        start, recipe = None, Recipe()
    recipe = replace(
        read_recipe(request.recipe_file, recipe) if request.recipe_file else recipe, **request.options
    )
    if start:
        check_growth(start.recipe, recipe)
    return start, recipe


def continued(start: Checkpoint | None, leg: Leg) -> Checkpoint:
    """The run that takes this leg's recipe and data. Trained weights are never dropped."""
    torch.manual_seed(leg.recipe.seed)
    if start is None:
        return Checkpoint([leg], networks_of(leg.recipe).state_dict())
    changed = differences(start.recipe, leg.recipe) + ["data"] * (start.legs[-1].data != leg.data)
    if start.step and not changed:
        return start
    if leg.recipe.steps <= start.step:
        raise EarmarkError(
            f"the run has taken {start.step:,} steps, and its {', '.join(changed)} changed: "
            "give more --steps to go on from there, or another --work to start afresh"
        )
    tell(f"going on from {start.total_steps:,} steps; changed: {', '.join(changed) or 'nothing'}")
    keeps_states = set(changed) <= {
        "steps",
        "crops",
        "rate",
        "falling_share",
        "augmentation",
        "data",
    }
    weights = grown(start.weights, start.recipe, leg.recipe).state_dict()
    return replace(start, legs=[*start.legs, leg], weights=weights, states=start.states * keeps_states)
