"""What a training run depends on, besides its corpora, and the YAML file that holds it."""

import os
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from earmark.errors import EarmarkError
from earmark.files.yaml import Setting, read_yaml
from earmark.phones import PHONES
from earmark_tools.augment.settings import Augmentation, Share
from earmark_tools.frontend import FrontEnd
from earmark_tools.training.tables import CHANNEL_MULTIPLE

MAX_CHARACTERS = 100_000
MAX_CROPS = 2048
MAX_BLOCKS, MAX_PHONES, MAX_DELAY_FRAMES, INPUT_MULTIPLE = 24, 64, 20, 8  # the runtime's
Channels = Annotated[int, CHANNEL_MULTIPLE, 1024]


@dataclass(frozen=True)
class Sizes:
    width: Channels
    hidden: Channels
    dilations: tuple[Annotated[int, 1, 16], ...]  # one for each block
    sparsity: Share = 0.0  # the weight of the penalty on each unit that fires

    def __post_init__(self) -> None:
        if self.width % CHANNEL_MULTIPLE or self.hidden % CHANNEL_MULTIPLE:
            raise EarmarkError(f"width and hidden must be multiples of {CHANNEL_MULTIPLE}")
        if not 1 <= len(self.dilations) <= MAX_BLOCKS:
            raise EarmarkError(f"there must be 1 to {MAX_BLOCKS} dilations")


@dataclass(frozen=True)
class Recipe:
    steps: Annotated[int, 1, 10**9] = 26_000
    crops: Annotated[int, 1, MAX_CROPS] = 48  # in one step, in each process
    seed: Annotated[int, 0, 10**9] = 0
    fresh_examples: Annotated[int, 1, MAX_CROPS] = 16  # made for each step
    rate: Annotated[float, 1e-7, 1] = 2e-3
    twin_pace: Annotated[float, 0, 100] = 1.0  # its rate over the network's; at 0 it stays as it is
    falling_share: Share = 0.6  # of the steps: over the last ones the rate falls to nothing
    weight_decay: Share = 0.05
    momentum: Share = 0.95
    ctc_weight: Annotated[float, 0, 100] = 1.0
    validate_every: Annotated[int, 1, 10**9] = 1000  # steps
    phones: tuple[str, ...] = PHONES
    network: Sizes = Sizes(128, 768, (1, 1, 1, 2, 1, 2, 1, 2, 1, 1, 1, 1), sparsity=6e-5)
    twin: Sizes = Sizes(64, 128, (1,) * 8)  # learns to give the network's outputs
    front_end: FrontEnd = field(default_factory=FrontEnd)
    augmentation: Augmentation = field(default_factory=Augmentation)

    def __post_init__(self) -> None:
        front_end, phones = self.front_end, self.phones
        if front_end.bands * front_end.stack % INPUT_MULTIPLE:
            raise EarmarkError(f"bands times stack must be a multiple of {INPUT_MULTIPLE}")
        if front_end.delay * front_end.stack > MAX_DELAY_FRAMES:
            raise EarmarkError(f"delay times stack may be at most {MAX_DELAY_FRAMES}")
        if phones[: len(PHONES)] != PHONES or len(set(phones)) < len(phones) or len(phones) > MAX_PHONES:
            raise EarmarkError(f"phones must be the English ones in order, then others: {MAX_PHONES} at most")
        if not all(len(phone) <= 4 and phone.isascii() for phone in phones):
            raise EarmarkError("a phone's name has at most four ASCII characters")

    @property
    def networks(self) -> dict[str, Sizes]:
        return {"network": self.network, "twin": self.twin}


def recipe_from(stored: dict[str, Any]) -> Recipe:
    """The reverse of `asdict`. A setting that is missing has its default."""
    usual = Recipe()
    parts = {name: replace(getattr(usual, name), **x) for name, x in stored.items() if isinstance(x, dict)}
    return replace(usual, **(stored | parts))


def differences(old: Recipe, new: Recipe) -> list[str]:
    return [name for name, value in asdict(old).items() if value != asdict(new)[name]]


def read_recipe(path: str | os.PathLike[str], base: Recipe) -> Recipe:
    """What the file leaves out stays as it is in `base`."""
    return _changed(base, Setting(read_yaml(path, MAX_CHARACTERS), Path(path)))


def _changed(base: Any, setting: Setting) -> Any:
    kinds = {field.name: field.type for field in fields(base)}
    values = {
        name: _changed(old, given) if is_dataclass(old := getattr(base, name)) else _value(kinds[name], given)
        for name, given in setting.mapping(kinds).items()
    }
    with setting.blamed():
        return replace(base, **values)


def _value(kind: Any, setting: Setting) -> Any:
    if get_origin(kind) is tuple:
        return tuple(_value(get_args(kind)[0], item) for item in setting.items(MAX_PHONES))
    if kind is str:
        return setting.text()
    number, low, high = get_args(kind)
    return setting.whole(low, high) if number is int else setting.number(low, high)
