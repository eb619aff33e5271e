"""Lays pronunciations out as the trie that edge/src/keywords/trie.h reads, with the first stage's limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from earmark.errors import EarmarkError
from earmark.phones import Pronunciation
from earmark.runtime._native import lib
from earmark.runtime.constants import NAT
from earmark.runtime.container import fields, pack
from earmark.runtime.model import Model
from earmark.runtime.rivals import FILLER, Rival, read_rules

NODE = np.dtype(
    [("parent", "<u4"), ("after", "<u4"), ("first_ending", "<u4"), ("limit", "<u2"),
     ("phone", "u1"), ("depth", "u1")]
)  # fmt: skip
ENDING = np.dtype(
    [("node", "<u4"), ("keyword", "<u4"), ("slope", "<i4"), ("offset", "<i4"), ("threshold", "<i4"),
     ("bound", "<u2"), ("phones", "u1"), ("decoy", "u1")]
)  # fmt: skip
RIVAL = np.dtype(
    [("phones_at", "<u4"), ("margin", "<i4"), ("first", "u1"), ("replaced", "u1"),
     ("length", "u1"), ("rule", "u1")]
)  # fmt: skip
# The longest that a keyword may take. It sets the length of the ring of rows.
SECONDS_A_PHONE, SPARE_SECONDS = 0.2, 0.8
NATS_A_PHONE = 2.3  # that the first stage allows
NATS_A_LENIENCY = 0.06  # more of those: a laxer keyword fires on fainter calls, which must first be proposed


@dataclass(frozen=True)
class Entry:
    """One pronunciation. It passes when `slope * raw + offset` reaches `threshold`."""

    phones: Pronunciation
    keyword: int
    slope: float = 1.0
    offset: float = 0.0
    threshold: float = 0.0
    decoy: bool = False
    rivals: Sequence[Rival] = ()
    leniency: float = 0.0  # nats on each rival's margin


def bound(phones: int, nats_a_phone: float = NATS_A_PHONE) -> float:
    """The most, in nats, that the first stage lets a whole pronunciation cost."""
    return nats_a_phone * phones + 1.5


def limit(heard: int, nats_a_phone: float = NATS_A_PHONE) -> float:
    """The most that its first few phones may cost: enough for one of them to go unheard."""
    return 5.0 + nats_a_phone * heard


def trie_table(
    model: Model, entries: Sequence[Entry], anywhere: bool, nats_a_phone: float = NATS_A_PHONE
) -> tuple[bytes, list[int]]:
    """The table, and the index in `entries` of each pronunciation as it lies there."""
    numbers = {phone: number for number, phone in enumerate(model.phones)}
    if unknown := {phone for entry in entries for phone in entry.phones} - numbers.keys():
        raise EarmarkError(f"the model has no phone {min(unknown)}")
    spelled = [bytes(map(numbers.__getitem__, entry.phones)) for entry in entries]
    order = sorted(range(len(entries)), key=spelled.__getitem__)
    nodes, endings = [[0, 0, 0, 0, lib.EM_SILENCE, 0]], []
    path, previous = [0], b""  # the nodes on the way to the previous pronunciation
    for rank, index in enumerate(order):
        phones, entry = spelled[index], entries[index]
        while not phones.startswith(previous[: len(path) - 1]):
            nodes[path.pop()][1] = len(nodes)
        for phone in phones[len(path) - 1 :]:
            nodes.append([path[-1], 0, rank, 0, phone, len(path)])
            path.append(len(nodes) - 1)
        count, heard = len(phones) - phones.count(lib.EM_SILENCE), 0
        allowed = nats_a_phone + NATS_A_LENIENCY * entry.leniency
        most = round(NAT * bound(count, allowed))
        for node, phone in zip(path[1:], phones, strict=True):
            heard += phone != lib.EM_SILENCE
            nodes[node][3] = max(nodes[node][3], min(most, round(NAT * limit(heard, allowed))))
        slope = _fixed(entry.slope, lib.EM_WEIGHT_ONE)
        offset, threshold = (_fixed(x, lib.EARMARK_SCORE_ONE) for x in (entry.offset, entry.threshold))
        endings.append((path[-1], entry.keyword, slope, offset, threshold, most, count, entry.decoy))
        previous = phones
    for node in path:
        nodes[node][1] = len(nodes)
    seconds = SPARE_SECONDS + SECONDS_A_PHONE * max(map(len, spelled))
    section = fields(
        np.array(model.checksum, "<u4"),
        anywhere,
        min(math.ceil(seconds / model.step_seconds), lib.EM_MAX_SPAN),
        1 + max(entry.keyword for entry in entries),
        len(nodes),
        len(endings),
        np.fromiter(map(tuple, nodes), NODE, len(nodes)),
        np.array(endings, ENDING),
    )
    return pack({"KEYS": section, **_rivals_section(model, [entries[i] for i in order])}), order


def _rivals_section(model: Model, entries: Sequence[Entry]) -> dict[str, bytes]:
    if not any(entry.rivals for entry in entries):
        return {}
    rules, numbers = read_rules(model.sections), {phone: i for i, phone in enumerate(model.phones)}
    numbers[FILLER] = lib.EM_FILLER
    pool = bytearray()

    @cache
    def place(phones: Pronunciation) -> int:
        pool.extend(map(numbers.__getitem__, phones))
        return len(pool) - len(phones)

    rivals = [
        (
            place(phones),
            round(NAT * (rules[kind].margin * size + entry.leniency)),
            first,
            count,
            len(phones),
            kind,
        )
        for entry in entries
        for kind, first, count, phones, size, _, _ in entry.rivals
    ]
    settings = [
        (rule.lead_seconds / model.step_seconds, 16 * rule.frame_weight, *NAT * np.array(rule.filler_costs))
        for rule in rules
    ]
    firsts = np.cumsum([0, *(len(entry.rivals) for entry in entries)], dtype="<u4")
    arrays = np.rint(settings).astype("<i4"), firsts, np.array(rivals, RIVAL), np.array(pool, np.uint8)
    return {"RIVL": fields(len(rivals), len(pool), *arrays)}


def _fixed(value: float, one: int) -> int:
    return round(min(max(value * one, -(2**31)), 2**31 - 1))
