"""The weights of edge/src/commands/misfit.h. `earmark_tools.commands` fits them, for section MISF."""

from typing import NamedTuple

import numpy as np

from earmark.errors import EarmarkError
from earmark.runtime.constants import MISFIT_NAT, MISFIT_UNITS
from earmark.runtime.container import fields
from earmark.runtime.model import Model

TAG = "MISF"
# For tables without the section. A scorer is seldom sure when it mishears, so one step at which it is sure
# of another phone counts for more than many at which it wavers: the slope rises by so much at each cost.
BENDS = {0: 0.1, 2: 0.25, 5: 0.25}
CREDIT = 0.05  # of a step that fits


class MisfitWeights(NamedTuple):
    """In nats, in the order of `em_misfits`."""

    rest: np.ndarray
    out: np.ndarray
    by_cost: np.ndarray
    by_doubt: np.ndarray
    own: np.ndarray
    heard: np.ndarray


def zero_weights(model: Model) -> MisfitWeights:
    columns = 2 * len(model.phones)
    return MisfitWeights(
        np.zeros(()), *(np.zeros((rows, MISFIT_UNITS)) for rows in (1, 2, 2, columns, columns))
    )


def plain_weights(model: Model) -> MisfitWeights:
    """They know no phone from another, and suit any scorer."""
    weights, share = zero_weights(model), model.step_frames / 3
    weights.rest[...] = -CREDIT * share
    for unit, (at, rise) in enumerate(BENDS.items()):
        weights.out[0, unit], weights.by_cost[:, unit], weights.own[:, unit] = rise, 1, -at * share
    return weights


def saturated(values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(-(2**15), 2**15 - 1).astype(np.int16)


def misfits_section(weights: MisfitWeights) -> dict[str, bytes]:
    rest, *arrays = (saturated(MISFIT_NAT * each) for each in weights)
    return {TAG: fields(int(rest), *arrays)}


def misfit_fields(model: Model) -> bytes:
    """What `em_misfits_load` takes."""
    plain = misfits_section(plain_weights(model))[TAG]
    if len(own := model.sections.get(TAG, plain)) != len(plain):
        raise EarmarkError("the table is damaged: it cannot weigh the words of commands")
    return own
