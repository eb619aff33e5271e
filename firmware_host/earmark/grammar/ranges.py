"""A range of numbers as an automaton of the ways to say them."""

import sys
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import chain

from earmark.grammar.automaton import Automaton, Budget, Nfa
from earmark.grammar.labels import DECOY, Label, slot_label
from earmark.words import Language

LONGEST = 64  # labels; a number of nine digits has under half as many
READING_STEPS = 30
END = Label(intent="end")  # closes each number, since one number may begin another


@dataclass(frozen=True)
class Range:
    wholes: range
    tenths: tuple[int, ...] = (0,)  # added to each whole number
    multiplier: Decimal = Decimal(1)


def _part(slot: str, amount: Decimal) -> Label:
    return slot_label(slot, int(amount) if amount == int(amount) else float(amount))


@cache
def _every_number(digits: int, language: Language) -> Automaton:
    """The words of the whole numbers of so many digits. Past 999, only of round hundreds."""
    network = Nfa(Budget(sys.maxsize, ""))
    for number in chain(range(10 ** min(digits, 3)), range(1000, 10**digits, 100)):
        for words in language.number_readings(Decimal(number)):
            network.chain(0, [*map(Label, words), END])
    return network.minimal(LONGEST)


def range_automaton(numbers: Range, slot: str, language: Language, budget: Budget) -> Automaton:
    """Each word adds to the slot what it adds to the least number that could follow.

    "Two hundred five" is 2 + 198 + 5, so every hundred shares one copy of the words up to ninety nine.
    Any number may also be said as a decoy, so that "seventy" is not taken for the nearest in the range.
    """
    values: dict[tuple[str, ...], Decimal] = {}
    for number in (whole + Decimal(tenth) / 10 for whole in numbers.wholes for tenth in numbers.tenths):
        for words in language.number_readings(number):
            budget.spend(READING_STEPS)
            values.setdefault(tuple(words), number * numbers.multiplier)
    network = Nfa(budget)
    reached: dict[tuple[str, ...], tuple[int, Decimal]] = {(): (0, Decimal(0))}  # the state, and its sum
    for reading, value in sorted(values.items(), key=lambda item: item[1]):
        for length, word in enumerate(reading, 1):
            if reading[:length] not in reached:
                state, so_far = reached[reading[: length - 1]]
                parts = [_part(slot, value - so_far)] if slot and (value != so_far or length == 1) else []
                reached[reading[:length]] = network.chain(state, [Label(word), *parts]), value
        state, so_far = reached[reading]
        network.chain(state, [_part(slot, value - so_far), END] if slot and value != so_far else [END])
    digits = len(str(max(abs(numbers.wholes[0]), abs(numbers.wholes[-1]))))
    decoys = _every_number(min(max(digits, 2), 4), language)
    network.chain(network.insert(network.chain(0, [DECOY]), decoys), [END])
    return network.minimal(LONGEST)
