"""The shipped lists of words, searched in place so that they cost no start-up time and almost no memory.

Each has a line a word, sorted: the word and then its fields, separated by tabs.
"""

import mmap
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from earmark.phones import Pronunciation

FILE_NAME, ALIKE_FILE_NAME = "lexicon.tsv", "alike.tsv"

Fields = tuple[tuple[str, ...], ...]  # each is split at its spaces


@cache
def _mapped(name: str) -> mmap.mmap:
    with open(str(files("earmark.models") / name), "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _parse(line: bytes) -> tuple[str, Fields]:
    word, *fields = line.decode().split("\t")
    return word, tuple(tuple(field.split()) for field in fields)


def _fields(name: str, word: str) -> Fields:
    lines = _mapped(name)

    def line_around(position: int) -> bytes:
        return lines[lines.rfind(b"\n", 0, position) + 1 : lines.find(b"\n", position)]

    position = bisect_left(range(len(lines) - 1), word.encode("ascii", "replace") + b"\t", key=line_around)
    listed, fields = _parse(line_around(position))
    return fields if listed == word else ()


def look_up(word: str) -> tuple[Pronunciation, ...]:
    """The dictionary's pronunciations of a lower-case word: none if it is not listed."""
    return _fields(FILE_NAME, word)


def alike(word: str) -> dict[str, float]:
    return {other: float(surprise) for other, surprise in _fields(ALIKE_FILE_NAME, word)}


def entries() -> Iterator[tuple[str, tuple[Pronunciation, ...]]]:
    """Every word, with its pronunciations."""
    return map(_parse, _mapped(FILE_NAME)[:].splitlines())
