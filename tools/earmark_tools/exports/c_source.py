"""A spotter's tables as one C file, which defines `earmark_exported` of edge/include/earmark_export.h."""

import json
import string
from collections.abc import Iterable

import numpy as np

from earmark import Model, Spotter
from earmark.grammar import Label
from earmark.runtime.container import pack, unpack
from earmark.runtime.engine import Tables
from earmark.runtime.model import SCOUT_TAG

FIRST_LINE = "/* Written by `earmark export --c`. Export again rather than edit. */\n"
HOST_ONLY = ("STRI", "WORD", "CMDC", "MISF", "LANG")  # sections of a model that C never reads
WORDS_A_LINE = 8
PLAIN = frozenset((string.ascii_letters + string.digits + " _-.,'").encode())


def exported_tables(spotter: Spotter) -> Tables:
    """The spotter's tables, less what only Python reads."""
    _, keywords, grammar = spotter.tables
    return Tables(*_stripped(spotter.model, keywords), grammar)


def _stripped(model: Model, keywords: bytes) -> tuple[bytes, bytes]:
    kept = {tag: data for tag, data in model.sections.items() if tag not in (*HOST_ONLY, SCOUT_TAG)}
    if not keywords:
        return pack(kept), b""
    sections = unpack(keywords)
    if model.scout and SCOUT_TAG in sections:
        kept[SCOUT_TAG], sections[SCOUT_TAG] = _stripped(model.scout, sections[SCOUT_TAG])
    # Keywords begin with their model's checksum.
    sections["KEYS"] = Model(kept).checksum.to_bytes(4, "little") + sections["KEYS"][4:]
    return pack(kept), pack(sections)


def unused_stages(spotter: Spotter) -> list[str]:
    """The macros that leave out of the runtime what these tables do not need."""
    needed = {
        "EARMARK_NO_CLASSIC": "KSVM" in spotter.model.sections,
        "EARMARK_NO_COMMANDS": spotter.grammar,
        "EARMARK_NO_CASCADE": spotter.keywords and SCOUT_TAG in unpack(spotter.tables.keywords),
    }
    return [macro for macro, is_needed in needed.items() if not is_needed]


def c_source(spotter: Spotter) -> str:
    labels = spotter.grammar.labels if spotter.grammar else ()
    tables = {f"{name}_table": table for name, table in exported_tables(spotter)._asdict().items()}
    config = ", ".join(
        f"{{{name}, sizeof {name}}}" if table else "{NULL, 0}" for name, table in tables.items()
    )
    keywords = [_string(keyword.text) for keyword in spotter.keywords]
    arrays = [
        *(_array("uint32_t ALIGNED", name, _words(table)) for name, table in tables.items() if table),
        _array("char *const", "keywords", keywords) if keywords else "",
        _array("earmark_label", "labels", map(_label, labels)) if labels else "",
    ]
    return f"""{FIRST_LINE}/* The runtime may be built with: {" ".join(unused_stages(spotter))} */
#include "earmark_export.h"

/* What earmark_size gave on the exporting machine. Narrower pointers need a little less. */
#ifndef EARMARK_BLOCK_BYTES
#define EARMARK_BLOCK_BYTES {spotter.memory_bytes}
#endif

/* The network is faster when its data starts on a cache line. */
#ifdef __GNUC__
#define ALIGNED __attribute__((aligned(64)))
#else
#define ALIGNED
#endif

static uint64_t ALIGNED block[(EARMARK_BLOCK_BYTES + 7) / 8];
{"".join(arrays)}
const earmark_export earmark_exported = {{
    {{{config}}},
    (earmark *)block, sizeof block,
    {"keywords" if keywords else "NULL"}, {len(keywords)},
    {"labels" if labels else "NULL"}, {len(labels)},
}};
"""


def _array(kind: str, name: str, lines: Iterable[str]) -> str:
    return f"\nstatic const {kind} {name}[] = {{\n" + "".join(f"    {line},\n" for line in lines) + "};\n"


def _words(table: bytes) -> Iterable[str]:
    """Words rather than bytes: they align the table in plain C99, and compile four times as fast."""
    words = [f"0x{word:08x}" for word in np.frombuffer(table, "<u4").tolist()]
    return (", ".join(words[at : at + WORDS_A_LINE]) for at in range(0, len(words), WORDS_A_LINE))


def _string(text: str) -> str:
    """Octal escapes end after three digits, unlike hex ones; and with no bare ? there are no trigraphs."""
    return '"' + "".join(chr(byte) if byte in PLAIN else f"\\{byte:03o}" for byte in text.encode()) + '"'


def _label(label: Label) -> str:
    match label.value:
        case bool() | tuple():
            value, number = json.dumps(label.value), "false, 0"
        case int() | float():
            value, number = "", f"true, {float(label.value)!r}"
        case _:
            value, number = label.value or "", "false, 0"
    return f"{{{', '.join(map(_string, (label.word, label.intent, label.slot, value)))}, {number}}}"
