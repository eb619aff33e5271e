"""The losses: frame cross-entropy, CTC with each spike held near its phone, and the twin's distillation."""

import torch
from torch.nn.functional import cross_entropy, kl_div

from earmark_tools.training.ctc import ctc
from earmark_tools.training.examples import Targets

STRAY_COST = 30.0  # nats, of a spike away from its phone: finite, as fast speech may leave it no other place


def _heads(logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    phones = logits.shape[-1] // 2
    return logits[..., :phones], logits[..., phones:]


def head_losses(logits: torch.Tensor, unscored: torch.Tensor, targets: Targets) -> torch.Tensor:
    """The frame head's and the CTC head's, in nats a step. An unscored step counts as surely silent."""
    silent = logits.new_zeros(logits.shape[-1])
    silent[[0, -1]] = STRAY_COST
    frames, spikes = _heads(torch.where(unscored[..., None], silent, logits))
    frame = cross_entropy(frames.flatten(0, 1), targets.labels.flatten().long())
    return torch.stack([frame, held_ctc(spikes, targets) / targets.labels.numel()])


def held_ctc(logits: torch.Tensor, targets: Targets) -> torch.Tensor:
    """PyTorch's gradient needs probabilities that sum to 1, so the share that strays is charged apart."""
    held = logits - STRAY_COST * ~targets.allowed
    counted = torch.arange(logits.shape[1], device=logits.device) < targets.steps[:, None]
    strayed = ((logits.logsumexp(-1) - held.logsumexp(-1)) * counted).sum()
    return strayed + ctc(held.log_softmax(-1), targets.spoken, targets.steps)


def distillation_loss(logits: torch.Tensor, taught: torch.Tensor) -> torch.Tensor:
    """The divergence of both heads from the teacher's, in nats a step."""
    own, wanted = (
        torch.cat([h.log_softmax(-1) for h in _heads(x)], -1).flatten(0, 1) for x in (logits, taught)
    )
    return kl_div(own, wanted, reduction="batchmean", log_target=True)
