"""The training loop: checkpointed, and shared between the processes that `torchrun` starts."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from earmark_tools.training.batches import Batch, batches
from earmark_tools.training.checkpoint import Checkpoint, write_checkpoint
from earmark_tools.training.distributed import World
from earmark_tools.training.examples import Examples, Targets
from earmark_tools.training.growth import grown
from earmark_tools.training.loss import distillation_loss, head_losses
from earmark_tools.training.muon import Muon
from earmark_tools.training.network import Block
from earmark_tools.training.recipe import Recipe

WARM_UP_STEPS = 50
AVERAGED_STEPS, AVERAGED_SHARE = 200, 0.05  # the weights that are kept span this many, or this share if fewer
CHECKPOINT_SECONDS = 30
CPU_CROPS = 12  # in one pass: few enough that the cache holds the activations


def rate_share(step: int, steps_into_leg: int, recipe: Recipe) -> float:
    """A short warm-up after any change, a level stretch, then a straight fall to nothing."""
    falling = (recipe.steps - step) / max(recipe.falling_share * recipe.steps, 1)
    return min((steps_into_leg + 1) / WARM_UP_STEPS, 1, falling)


def optimisers_for(network: nn.Module, recipe: Recipe) -> tuple[torch.optim.Optimizer, ...]:
    """Of one network."""
    named = dict(network.named_parameters())
    groups = [
        [named.pop(name) for name in list(named) if name.endswith(f"{kind}.weight")]
        for kind in ("up", "down")
    ]
    return (
        Muon(groups, recipe.rate, recipe.weight_decay, recipe.momentum),
        torch.optim.AdamW([*named.values()], recipe.rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    )


def learn(
    examples: Examples, run: Checkpoint, path: Path, world: World, validate: Callable[[Checkpoint], None]
) -> None:
    """Takes the run to its recipe's last step, keeping it at `path`. Stopping on the way changes nothing."""
    recipe, leg = run.recipe, run.legs[-1]
    networks = grown(run.weights, recipe, recipe).to(world.device)
    if world.device.type == "cuda":
        for block in networks.modules():
            if isinstance(block, Block):
                block.compile(dynamic=False)
    paces = {"network": 1, "twin": recipe.twin_pace}
    optimisers = {
        each: pace for name, pace in paces.items() if pace for each in optimisers_for(networks[name], recipe)
    }
    parts: tuple[Any, ...] = (networks, *optimisers)
    for part, state in zip(parts, run.states, strict=False):
        part.load_state_dict(state)
    run.weights = {name: x.to(world.device, copy=True) for name, x in run.weights.items()}

    stream = batches(
        examples, recipe.crops, range(run.total_steps, run.total_steps + recipe.steps - run.step), world
    )
    progress = tqdm(
        stream, "training", recipe.steps, initial=run.step, disable=None if world.is_main else True
    )
    losses, saved_at = torch.zeros(3, device=world.device), time.monotonic()
    cpu_at_zero = time.process_time() - leg.seconds
    for count, batch in enumerate(progress, 1):
        losses.lerp_(_gradients(networks, batch, recipe, world), max(1 / count, 0.005))
        # No optimiser cares about the gradient's scale, so sums will do.
        for optimiser, pace in optimisers.items():
            for group in optimiser.param_groups:
                group["lr"] = pace * recipe.rate * rate_share(run.step, leg.steps, recipe)
            with world.fast_arithmetic():
                optimiser.step()
        run.step, leg.steps = run.step + 1, leg.steps + 1
        _average(run.weights, networks, min(AVERAGED_STEPS, AVERAGED_SHARE * run.step))
        is_due = run.step % recipe.validate_every == 0 or run.step == recipe.steps
        if world.is_main and (is_due or time.monotonic() - saved_at >= CHECKPOINT_SECONDS):
            progress.set_postfix_str("frame loss {:.3f}, CTC {:.3f}, twin {:.3f}".format(*losses.tolist()))
            if is_due:
                validate(run)
            run.states, leg.seconds = [part.state_dict() for part in parts], time.process_time() - cpu_at_zero
            write_checkpoint(path, run)
            saved_at = time.monotonic()


def _average(weights: dict[str, torch.Tensor], networks: nn.Module, span: float) -> None:
    """A moving average is nearly as good as the end of the rate's fall, so any checkpoint makes a model."""
    for name, now in networks.state_dict().items():
        if now.is_floating_point():
            weights[name].lerp_(now, 1 / max(span, 1))


def _gradients(networks: nn.ModuleDict, batch: Batch, recipe: Recipe, world: World) -> torch.Tensor:
    """Leaves the gradients of all processes in the networks, and gives this process's losses."""
    size = CPU_CROPS if world.device.type == "cpu" else len(batch.features)
    networks.zero_grad()
    passes, taught = [], []
    parts = (x.split(size) for x in (batch.features, batch.unscored, *batch.targets))
    for features, unscored, *targets in zip(*parts, strict=True):
        with world.fast_arithmetic():
            logits = networks["network"](features)
        losses = head_losses(logits, unscored, Targets(*targets))
        (losses[0] + recipe.ctc_weight * losses[1]).backward()
        passes.append(losses.detach())
        taught.append(logits.detach())
    twin_loss = losses.new_zeros(())
    if recipe.twin_pace:
        with world.fast_arithmetic():
            logits = networks["twin"](batch.features)
        (twin_loss := distillation_loss(logits, torch.cat(taught))).backward()
    world.add_up([parameter.grad for parameter in networks.parameters() if parameter.grad is not None])
    return torch.cat([torch.stack(passes).mean(0), twin_loss.detach()[None]])
