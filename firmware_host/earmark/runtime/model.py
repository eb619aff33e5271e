"""A model: the table that holds a scorer and its decision."""

import os
from collections.abc import Mapping
from functools import cached_property
from importlib.resources import files

import numpy as np

from earmark.errors import EarmarkError
from earmark.runtime import memory
from earmark.runtime._native import ffi, lib
from earmark.runtime.container import pack, unpack
from earmark.strictness.prediction import Strictness, read_strictness

SHIPPED = ("standard", "tiny", "classic")
SCOUT_TAG = "SCOU"
MAX_BYTES = 64_000_000


class Model:
    """Made from its sections. Each stage validates those that it reads when it loads them."""

    def __init__(self, sections: Mapping[str, bytes]) -> None:
        self.sections = dict(sections)
        self.c_table = memory.table(self.table)
        rows = ffi.new("em_description *")
        if not lib.em_describe(self.c_table, rows):
            raise EarmarkError("the table is not a model")
        self.checksum: int = rows.checksum
        self.step_frames: int = rows.step_frames
        self.delay: int = rows.delay
        self.columns: int = rows.columns
        self.cost_columns: int = min(rows.columns, 2 * rows.phones + 1)  # a further one holds the level
        names = np.frombuffer(self.sections["HEAD"][-4 * rows.phones :], "S4")
        self.phones = tuple(name.decode("latin-1") for name in names)

    def __reduce__(self) -> tuple[type, tuple[dict[str, bytes]]]:
        return Model, (self.sections,)

    @property
    def table(self) -> bytes:
        """The bytes of its file."""
        return pack(self.sections)

    @cached_property
    def scout(self) -> "Model | None":
        """The small model within it, which listens while the large network sleeps."""
        return Model(unpack(self.sections[SCOUT_TAG])) if SCOUT_TAG in self.sections else None

    @property
    def has_ctc(self) -> bool:
        return self.columns > len(self.phones)

    @property
    def has_levels(self) -> bool:
        return self.columns > self.cost_columns

    @property
    def step_samples(self) -> int:
        return self.step_frames * lib.EM_HOP

    @property
    def step_seconds(self) -> float:
        return self.step_samples / lib.EARMARK_SAMPLE_RATE

    def strictness(self, anywhere: bool = False) -> Strictness:
        return read_strictness(self.sections, self.phones, anywhere)


def load_model(model: str | os.PathLike[str] | Model = "standard") -> Model:
    """A shipped model by its name, or a table file by its path."""
    if isinstance(model, Model):
        return model
    path = str(files("earmark.models") / f"{model}.emk") if model in SHIPPED else model
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise EarmarkError(f"a model may have at most {MAX_BYTES:,} bytes")
        return Model(unpack(data))
    except OSError as error:
        raise EarmarkError(
            f"model {path}: {error.strerror}; give {', '.join(SHIPPED)} or a table file"
        ) from None
    except EarmarkError as error:
        raise EarmarkError(f"model {path}: {error}") from None
