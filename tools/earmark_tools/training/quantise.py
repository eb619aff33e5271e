"""Float weights to the sections of the network's scorer.

Every activation has a step and a centre for each channel, read off calibration features. Both fold
into the weights and biases of the layers on either side, so the runtime knows of neither.
"""

from dataclasses import dataclass

import numpy as np

from earmark.phones import PHONES
from earmark_tools.frontend import HANN, USUAL_FRONT_END, FrontEnd, mel_filters
from earmark_tools.frontend_tables import FEATURE_STEP, FEATURE_ZERO, logmel_section, spectrum_section
from earmark_tools.tables.matrix import MAX_BIAS, MAX_WEIGHT, row_scales
from earmark_tools.tables.sections import head_section
from earmark_tools.training.tables import CHANNEL_MULTIPLE, LOGIT_STEP, IntegerNetwork, Layer, network_section
from earmark_tools.training.weights import Block, Linear, Weights

LEAST_SPAN = 0.25  # of the median channel's: one that calibration hardly woke may yet wake
LARGEST_FACTOR = 0.999


@dataclass(frozen=True)
class Grid:
    """The int8 value q of a channel stands for centre + q * step."""

    centre: np.ndarray
    step: np.ndarray


@dataclass(frozen=True)
class Sums:
    """A layer before its output has a grid: whole-number weights, whose sums count in `step`."""

    weights: np.ndarray
    bias: np.ndarray  # in float units
    step: np.ndarray

    def onto(self, grid: Grid) -> Layer:
        bias = np.clip(np.rint((self.bias - grid.centre) / self.step), -MAX_BIAS, MAX_BIAS)
        return Layer(self.weights.astype(np.int8), bias.astype(np.int32), _q31(self.step / grid.step))


def scorer_sections(
    weights: Weights,
    features: np.ndarray,
    front_end: FrontEnd = USUAL_FRONT_END,
    phones: tuple[str, ...] = PHONES,
) -> dict[str, bytes]:
    """All that the scorer needs. `features` is [crops, steps, inputs], varied like the training data."""
    return {
        **head_section(front_end.stack, front_end.delay, ctc=True, phones=phones, level=True),
        **spectrum_section(HANN, mel_filters(bands=front_end.bands)),
        **logmel_section(front_end),
        **network_section(quantise(weights, features)),
    }


def quantise(weights: Weights, features: np.ndarray) -> IntegerNetwork:
    inputs = np.ones(features.shape[-1])
    feature_grid = Grid(-FEATURE_ZERO * FEATURE_STEP * inputs, FEATURE_STEP * inputs)
    x = weights.stem(features)
    stem = _product(weights.stem, feature_grid, features, _finest(x))
    views, taps, ups, downs = [_signed_grid(x, stem.step)], [], [], []
    stream_step = stem.step / LARGEST_FACTOR
    for block in weights.blocks:
        filtered = block.depthwise(x)
        hidden = np.maximum(block.up(filtered), 0)
        x = x + block.down(hidden)

        tap_sums = _filter(block, views[-1], _finest(filtered))
        filtered_grid = _signed_grid(filtered, tap_sums.step)
        up_sums = _product(block.up, filtered_grid, filtered, _finest(hidden))
        hidden_grid = _rectified_grid(hidden, up_sums.step)
        taps.append(tap_sums.onto(filtered_grid))
        ups.append(up_sums.onto(hidden_grid))
        downs.append(_product(block.down, hidden_grid, hidden, _finest(x)))
        stream_step = np.maximum(stream_step, downs[-1].step / LARGEST_FACTOR)
        views.append(_signed_grid(x, stream_step))

    # The stream holds x less the centre of the view that reads it next.
    moves = np.diff([view.centre for view in views], axis=0)
    last = _padded(_tamed(weights.head, views[-1], x))
    head = _product(last, views[-1], x, _finest(last(x)))
    return IntegerNetwork(
        stem.onto(Grid(views[0].centre, stream_step)),
        _stacked(taps),
        _stacked(ups),
        _stacked([down.onto(Grid(move, stream_step)) for down, move in zip(downs, moves, strict=True)]),
        head.onto(Grid(np.zeros_like(head.step), np.full_like(head.step, LOGIT_STEP))),
        _q31(stream_step / np.array([view.step for view in views])),
        np.array([np.clip(np.rint(-view.centre / view.step), -128, 127) for view in views[:-1]], np.int8),
        np.array([block.dilation for block in weights.blocks]),
    )


def _q31(factors: np.ndarray) -> np.ndarray:
    if factors.max() >= 1:
        raise ValueError("the network's layers differ too much in scale to be quantised")
    return (factors.astype(np.float64) * 2**31).astype(np.int32)


def _finest(outputs: np.ndarray) -> np.ndarray:
    """The least step of each row's sums at which its bias has room, even if its weights are zero."""
    return 4 * np.maximum(np.abs(outputs).max(axis=(0, 1)), 1e-3) / MAX_BIAS


def _steps(spans: np.ndarray, levels: int, source_step: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(spans, LEAST_SPAN * np.median(spans)) / levels, source_step / LARGEST_FACTOR)


def _signed_grid(values: np.ndarray, source_step: np.ndarray) -> Grid:
    low, high = values.min(axis=(0, 1)), values.max(axis=(0, 1))
    return Grid((low + high) / 2, _steps(high - low, 254, source_step))


def _rectified_grid(values: np.ndarray, source_step: np.ndarray) -> Grid:
    high = values.max(axis=(0, 1))
    return Grid(np.zeros_like(high), _steps(high, 127, source_step))


def _product(layer: Linear, grid: Grid, inputs: np.ndarray, finest: np.ndarray) -> Sums:
    """The bias takes up what rounding the weights does to the mean output."""
    scaled = layer.weight * grid.step
    step = np.maximum(row_scales(scaled), finest)
    rounded = np.rint(scaled / step[:, None])
    mean = inputs.mean(axis=(0, 1), dtype=np.float64)
    return Sums(rounded, layer(mean) - step * (rounded @ ((mean - grid.centre) / grid.step)), step)


def _filter(block: Block, grid: Grid, finest: np.ndarray) -> Sums:
    scaled = block.taps * grid.step
    step = np.maximum(np.abs(scaled).max(axis=0) / MAX_WEIGHT, finest)
    return Sums(np.rint(scaled / step).T, block.tap_bias + grid.centre * block.taps.sum(axis=0), step)


def _tamed(head: Linear, grid: Grid, inputs: np.ndarray) -> Linear:
    """Shrinks, about its mean, any logit too steep for the runtime's factors.

    Training drives the logit of a class that never occurs, such as CTC's silence, ever further down.
    """
    most = LARGEST_FACTOR * LOGIT_STEP
    weight = head.weight * (most / np.maximum(row_scales(head.weight * grid.step), most))[:, None]
    mean = inputs.mean(axis=(0, 1), dtype=np.float64)
    return Linear(weight, head(mean) - weight @ mean)


def _padded(layer: Linear) -> Linear:
    spare = -len(layer.bias) % CHANNEL_MULTIPLE
    return Linear(np.pad(layer.weight, ((0, spare), (0, 0))), np.pad(layer.bias, (0, spare)))


def _stacked(layers: list[Layer]) -> Layer:
    return Layer(*map(np.stack, zip(*((x.weights, x.bias, x.factors_q31) for x in layers), strict=True)))
