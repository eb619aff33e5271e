"""The network's hand-written parts, each against PyTorch's own."""

from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
import torch

from earmark.runtime.sparse import can_train
from earmark_tools.training.ctc import by_pytorch, ctc
from earmark_tools.training.depthwise import TAPS, by_shifts, depthwise
from earmark_tools.training.examples import Targets
from earmark_tools.training.growth import grown
from earmark_tools.training.loss import distillation_loss, head_losses, held_ctc
from earmark_tools.training.muon import orthogonalised
from earmark_tools.training.network import Network, networks_of, outputs
from earmark_tools.training.recipe import Recipe, Sizes
from earmark_tools.training.sparse_layer import KNEE, dense, sparse
from earmark_tools.training.weights import logits

BLANK = 40


def by_convolution(x, taps, dilation):
    past = torch.nn.functional.pad(x.mT, ((TAPS - 1) * dilation, 0))
    return torch.conv1d(past, taps.T[:, None], dilation=dilation, groups=x.shape[2]).mT


@pytest.mark.parametrize("function", [depthwise, by_shifts])
@pytest.mark.parametrize(("kind", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.04)])
@pytest.mark.parametrize("dilation", [1, 3])
def test_the_depthwise_filter_and_its_gradients_are_those_of_a_convolution(
    function, kind, tolerance, dilation
):
    torch.manual_seed(0)
    x, pull = torch.randn(2, 2, 9, 32).to(kind)
    taps = torch.randn(TAPS, 32)

    def results(function, x):
        inputs = x.clone().requires_grad_(), taps.clone().requires_grad_()
        y = function(*inputs, dilation)
        return [part.float() for part in (y, *torch.autograd.grad(y, inputs, pull.to(y.dtype)))]

    for ours, theirs in zip(results(function, x), results(by_convolution, x.float()), strict=True):
        torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=0)


def test_the_ctc_loss_and_its_gradient_count_the_paths_that_spike_by_their_phones():
    scores = torch.randn(1, 8, BLANK + 1, generator=torch.Generator().manual_seed(1), requires_grad=True)
    allowed = torch.zeros(1, 8, BLANK + 1, dtype=torch.bool)
    allowed[0, :, BLANK] = allowed[0, :4, 3] = allowed[0, 3:, 7] = True
    phones, steps = [3, 3, 7], 6
    loss = held_ctc(scores, Targets(None, torch.tensor([[*phones, 0, 0]]), allowed, torch.tensor([steps])))

    paths = [
        scores[0].softmax(-1)[range(steps), path].prod()
        for path in map(list, product((3, 7, BLANK), repeat=steps))
        if [symbol for symbol, _ in groupby(path) if symbol != BLANK] == phones
        and allowed[0, range(steps), path].all()
    ]
    expected = -sum(paths).log()
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, scores) for x in (loss, expected)), atol=1e-4, rtol=0)


@pytest.mark.parametrize("seed", range(5))
def test_our_sum_over_paths_is_pytorch_s(seed):
    """Some crops have no phones or no steps, and some have more phones than fit."""
    torch.manual_seed(seed)
    scores = (4 * torch.randn(30, 40, 5)).requires_grad_()
    spoken = torch.randint(1, 4, (30, 40), dtype=torch.uint8) * (
        torch.arange(40) < torch.randint(14, (30, 1))
    )
    steps = torch.randint(41, (30,))
    ours, theirs = (function(scores.log_softmax(-1), spoken, steps) for function in (ctc, by_pytorch))
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(x, scores) for x in (ours, theirs)), atol=1e-4, rtol=0)


@pytest.mark.skipif(not can_train(128, 64), reason="it needs GCC, and AVX-512 with VNNI and bfloat16")
@pytest.mark.parametrize(
    ("steps", "units", "bias", "penalty"),
    [(1, 64, 0, 0), (1003, 192, -1, 0.5), (500, 1024, 9, 0), (7, 64, -9, 1)],
)
def test_the_sparse_layer_and_its_gradients_are_the_dense_one_s(steps, units, bias, penalty):
    """`x` and `up` are whole numbers of a step, so that 8 bits find the very same units firing."""
    torch.manual_seed(steps)
    x, up = (
        torch.randint(-127, 128, (rows, 128)).index_fill_(1, torch.tensor(5), 127) for rows in (steps, units)
    )
    stream, pull, down = (torch.randn(rows, 128).bfloat16() for rows in (steps, steps, units))
    weights = up / 1024, torch.full((units,), bias + 2**-17), down.float()

    def results(layer, kind):
        inputs = [each.clone().requires_grad_() for each in (stream.to(kind), (x / 64).to(kind), *weights)]
        y = layer(*inputs, penalty)
        return y, *torch.autograd.grad(y, inputs, pull.to(kind))

    for ours, theirs in zip(results(sparse, torch.bfloat16), results(dense, torch.float32), strict=True):
        assert (ours - theirs).norm() <= 0.003 * theirs.norm()


def test_the_penalty_on_firing_has_the_gradient_of_its_formula():
    torch.manual_seed(0)
    x, up, bias = torch.randn(9, 32), torch.randn(64, 32), torch.randn(64, requires_grad=True)
    unheard = dense(x, x, up, bias, torch.zeros(64, 32), 0.3).sum()
    penalty = 0.3 * ((x @ up.T + bias).relu() / KNEE).log1p().sum()
    torch.testing.assert_close(*(torch.autograd.grad(loss, bias) for loss in (unheard, penalty)))


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_an_update_is_made_nearly_orthogonal(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalised(torch.randn(2, *shape) * torch.logspace(0, 1, shape[1])))
    assert 0.6 < values.min() < values.max() < 1.25


def test_folded_weights_give_the_network_s_outputs_and_never_read_ahead():
    torch.manual_seed(0)
    network, features = Network(Recipe(), Sizes(32, 64, (1, 2))), torch.randn(3, 30, 120)
    for _ in range(20):
        network(3 * features + 1)  # moves the running statistics that are folded in
    expected = network.eval()(features).detach().numpy()
    np.testing.assert_allclose(logits(network.folded(), features.numpy()), expected, atol=1e-4)
    np.testing.assert_allclose(
        logits(network.folded(), features[:, :20].numpy()), expected[:, :20], atol=1e-4
    )


def test_an_unscored_step_costs_nothing_and_teaches_nothing():
    scores = torch.randn(1, 6, 2 * BLANK + 1, generator=torch.Generator().manual_seed(0), requires_grad=True)
    allowed = torch.zeros(1, 6, BLANK + 1, dtype=torch.bool)
    allowed[..., BLANK] = allowed[0, :2, 3] = True
    labels, unscored = torch.tensor([[3, 3, 0, 0, 0, 0]]), torch.arange(6)[None] >= 4
    losses = head_losses(
        scores, unscored, Targets(labels, labels * (torch.arange(6) < 1), allowed, torch.tensor([6]))
    )
    first_four = Targets(labels[:, :4], torch.tensor([[3, 0]]), allowed[:, :4], torch.tensor([4]))
    torch.testing.assert_close(6 * losses, 4 * head_losses(scores[:, :4], unscored[:, :4], first_four))
    (gradient,) = torch.autograd.grad(losses.sum(), scores)
    assert gradient[0].any(1).tolist() == [True] * 4 + [False] * 2


def test_the_twin_s_loss_compares_each_head_s_probabilities():
    taught = torch.randn(2, 5, 2 * BLANK + 1, generator=torch.Generator().manual_seed(0))
    shifted = taught + 3 * (torch.arange(2 * BLANK + 1) < BLANK)
    assert distillation_loss(shifted, taught) == pytest.approx(0, abs=1e-5)
    assert distillation_loss(-taught, taught) > 1


@pytest.mark.parametrize("seed", range(4))
def test_a_network_that_grows_gives_the_outputs_that_it_gave(seed):
    torch.manual_seed(seed)
    wider, more_hidden, more_blocks, more_phones = np.random.default_rng(seed).integers(3, size=4).tolist()
    old = Recipe(network=Sizes(32, 64, (1, 2)), twin=Sizes(32, 32, (1,)))
    sizes = Sizes(32 + 32 * wider, 64 + 32 * more_hidden, (1, 2) + (3,) * more_blocks)
    new = replace(old, network=sizes, phones=old.phones + ("RR", "KH")[:more_phones])
    trained, features = networks_of(old), torch.randn(2, 20, 120)
    trained["network"](3 * features + 1)
    larger = grown(trained.state_dict(), old, new)["network"].eval()
    kept = [outputs(new).index(name) for name in outputs(old)]
    expected = trained["network"].eval()(features)
    torch.testing.assert_close(larger(features)[..., kept], expected, atol=1e-5, rtol=0)
    assert larger(features).softmax(-1)[..., kept].sum(-1).min() > 0.999
