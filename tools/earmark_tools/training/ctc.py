"""CTC's sum over paths. On a CPU, PyTorch's own works in logs, and takes a tenth of a training step."""

import numba
import numpy as np
import torch
from torch import Tensor

NEGLIGIBLE = 1e-150  # of a step's paths: two of these still multiply without underflow


def ctc(log_probabilities: Tensor, spoken: Tensor, steps: Tensor) -> Tensor:
    """The nats of all crops, of [crops, steps, symbols] with the blank last. `spoken` is padded with zeros.

    A crop whose phones do not fit its steps costs nothing.
    """
    if not log_probabilities.is_cpu:
        return by_pytorch(log_probabilities, spoken, steps)
    known = log_probabilities.detach()
    shares, nats = _occupancy(known.double().exp_().numpy(), spoken.numpy(), steps.numpy())
    return nats - (torch.from_numpy(shares) * (log_probabilities - known)).sum()


def by_pytorch(log_probabilities: Tensor, spoken: Tensor, steps: Tensor) -> Tensor:
    """Its gradient is right only behind a softmax."""
    steps, phones = torch.stack([steps, spoken.count_nonzero(1)]).cpu()
    paths = log_probabilities.transpose(0, 1), spoken[:, : int(phones.max()) + 1].long()
    blank = log_probabilities.shape[-1] - 1
    return torch.nn.functional.ctc_loss(*paths, steps, phones, blank, "sum", zero_infinity=True)


@numba.njit(fastmath=True, cache=True)
def _occupancy(probabilities: np.ndarray, spoken: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, float]:
    """The share of each crop's paths that are at each symbol in each step, and the nats of all crops."""
    shares, nats = np.zeros(probabilities.shape, np.float32), 0.0
    for crop in range(len(steps)):
        heard, phones = probabilities[crop, : steps[crop]], spoken[crop][spoken[crop] > 0]
        symbols = np.full(2 * len(phones) + 1, heard.shape[1] - 1)
        symbols[1::2] = phones
        before, log_sum = _reaching(heard, symbols)
        after = _reaching(heard[::-1], symbols[::-1])[0][::-1, ::-1]
        for t in range(len(heard)):
            total = 0.0
            for state in range(len(symbols)):
                before[t, state] *= heard[t, symbols[state]] * after[t, state]
                total += before[t, state]
            if total > NEGLIGIBLE**2:
                for state in range(len(symbols)):
                    shares[crop, t, symbols[state]] += before[t, state] / total
                if t == len(heard) - 1:
                    nats -= log_sum + np.log(total)
    return shares, nats


@numba.njit(fastmath=True, cache=True)
def _reaching(heard: np.ndarray, symbols: np.ndarray) -> tuple[np.ndarray, float]:
    """How likely each state is to be reached in each step, scaled; and the log of the last step's scale."""
    reaching, left = np.zeros((len(heard), len(symbols))), np.zeros(len(symbols) + 2)
    may_skip = np.zeros(len(symbols))
    may_skip[2:] = symbols[2:] != symbols[:-2]
    reaching[:1, :2], log_sum = 1, 0.0
    for t in range(1, len(heard)):
        for state in range(len(symbols)):
            left[state + 2] = reaching[t - 1, state] * heard[t - 1, symbols[state]]
        total = left.sum() + NEGLIGIBLE
        log_sum += np.log(total)
        for state in range(len(symbols)):
            share = (left[state + 2] + left[state + 1] + may_skip[state] * left[state]) / total
            reaching[t, state] = share if share > NEGLIGIBLE else 0
    return reaching, log_sum
