"""What a path through a grammar says, and the command that it adds up to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

Value = str | int | float | bool | tuple["Value", ...]
DECIMALS = 9  # of a sum of floats


class Label(NamedTuple):
    """A word, an intent, or a slot with its value. The numbers that a sentence gives one slot add up."""

    word: str = ""
    intent: str = ""
    slot: str = ""
    value: Value | None = None
    kind: type | None = None  # the value's, or True and 1 would be one label
    call: int = 0  # the first state of a shared part: the arc stands for the part's paths that end in `exit`
    exit: int = 0  # with no `call`, it ends a path through a part

    @property
    def is_final(self) -> bool:
        return bool(self.intent or (self.exit and not self.call))


def slot_label(slot: str, value: Value) -> Label:
    return Label(slot=slot, value=value, kind=type(value))


NEGATION = Label()  # follows "don't"
DECOY = Label(kind=type(None))  # comes before words that are listened for only to be refused
STRAY = Label(kind=str)  # such a word that is no word in particular
RESERVED = NEGATION, NEGATION, DECOY, STRAY  # the runtime's first labels; its 0 stands for none


@dataclass(frozen=True)
class Command:
    intent: str
    slots: dict[str, Value]
    text: str
    confidence: dict[str, float] = field(default_factory=dict)


def command_of(labels: Iterable[Label]) -> Command:
    intent, words = "", []
    slots: dict[str, Value] = {}
    for label in labels:
        if label.word:
            words.append(label.word)
        elif label.intent:
            intent = label.intent
        elif label.value is not None:
            earlier, value = slots.get(label.slot), label.value
            if isinstance(earlier, int | float) and isinstance(value, int | float):
                value = round(earlier + value, DECIMALS)
            slots[label.slot] = value
    return Command(intent, slots, " ".join(words))


def slot_confidences(scored: Iterable[tuple[Label, float]]) -> dict[str, float]:
    """From the labels of a command, each with its score. The weakest since the slot before decides."""
    scores: dict[str, float] = {}
    weakest = math.inf
    for label, score in scored:
        weakest = min(weakest, score)
        if label.slot:
            scores[label.slot], weakest = min(scores.get(label.slot, math.inf), weakest), math.inf
    return {slot: 1 / (1 + math.exp(-score)) for slot, score in scores.items()}
