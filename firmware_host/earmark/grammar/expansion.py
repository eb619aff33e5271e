"""Expands templates into one automaton of words, slots and intents, without listing their sentences.

A template may build a word from parts, as in "light[s]". So expansion moves a frontier through it: each
way that the current word can have begun, with the state that the whole words before it lead to.
"""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from hassil.expression import (
    Alternative,
    Expression,
    Group,
    ListReference,
    Permutation,
    RuleReference,
    TextChunk,
)

from earmark.errors import EarmarkError
from earmark.grammar.automaton import Automaton, Budget, Network
from earmark.grammar.labels import VETO, Label
from earmark.grammar.ranges import Range, range_automaton
from earmark.grammar.templates import Block, ListValue, Template, Templates
from earmark.words import word_pronunciations
from earmark.words.spelling import readings

MAX_DEPTH = 100  # of brackets, rules and lists within each other
MAX_PERMUTED = 8
MAX_RANGE = 5_000
NEGATIONS = (("don't",), ("do", "not"), ("never",))

Named = TypeVar("Named")


class Pending(NamedTuple):
    letters: str = ""  # of the word that has begun
    labels: tuple[Label, ...] = ()  # to follow that word
    filled: frozenset[str] = frozenset()  # the slots so far, of those that have a default
    spoken: bool = False  # whether any word came before
    value: str | None = None  # the text so far, within a list value that stands for itself


Frontier = dict[Pending, int]


@contextmanager
def _blamed(template: Template) -> Iterator[None]:
    """Names the innermost template that an error arose in."""
    try:
        yield
    except EarmarkError as error:
        if str(error).startswith(f"{template.source.file}, line"):
            raise
        raise template.source.error(str(error)) from None


def _defined(name: str, definitions: Mapping[str, Named], kind: str) -> Named:
    if name not in definitions:
        close = difflib.get_close_matches(name, definitions, 1)
        raise EarmarkError(
            f"{name!r} is not under {kind}" + (f"; did you mean {close[0]!r}?" if close else "")
        )
    return definitions[name]


def _disjoint(earlier: set[str], later: set[str]) -> set[str]:
    if twice := earlier & later:
        slot = min(twice)
        raise EarmarkError(f"a sentence can fill the slot {slot!r} twice; name one apart: {{list:{slot}_2}}")
    return earlier | later


class _Expander:
    """Each `expand` method returns the new frontier, and the slots that its part can fill."""

    def __init__(self, network: Network, block: Block, ranges: dict[tuple[Range, str], Automaton]) -> None:
        self._network, self._block, self._ranges = network, block, ranges
        self._within: list[str] = []  # the rules and lists that are being expanded
        self._depth = 0

    def _merged(self, entries: Iterable[tuple[Pending, int]]) -> Frontier:
        groups: dict[Pending, list[int]] = {}
        for pending, state in entries:
            groups.setdefault(pending, []).append(state)
        self._network.budget.spend(len(groups))
        return {pending: self._network.join(states) for pending, states in groups.items()}

    def _end_word(self, pending: Pending, state: int) -> tuple[Pending, int]:
        tokens = list(readings(pending.letters))
        for token in tokens:
            for word in token[0]:
                word_pronunciations(word)
            state = self._network.join([self._network.chain(state, map(Label, words)) for words in token])
        ended = pending._replace(letters="", labels=(), spoken=pending.spoken or bool(tokens))
        return ended, self._network.chain(state, pending.labels)

    def end_words(self, frontier: Frontier) -> Frontier:
        return self._merged(self._end_word(*entry) for entry in frontier.items())

    def _text(self, text: str, frontier: Frontier) -> Frontier:
        for piece in re.findall(r"\s+|\S+", text):
            frontier = {
                p._replace(
                    letters=p.letters + piece, value=None if p.value is None else p.value + piece
                ): state
                for p, state in frontier.items()
            }
            if piece.isspace():
                frontier = self.end_words(frontier)
        return frontier

    def _sequence(self, items: list[Expression], frontier: Frontier) -> tuple[Frontier, set[str]]:
        slots: set[str] = set()
        for item in items:
            frontier, more = self._expand(item, frontier)
            slots = _disjoint(slots, more)
        return frontier, slots

    def _either(self, outcomes: list[tuple[Frontier, set[str]]]) -> tuple[Frontier, set[str]]:
        entries = (entry for frontier, _ in outcomes for entry in frontier.items())
        return self._merged(entries), set().union(*(slots for _, slots in outcomes))

    def _permutation(self, items: list[Expression], frontier: Frontier) -> tuple[Frontier, set[str]]:
        """There is a frontier for each subset of the items, not for each order."""
        if len(items) > MAX_PERMUTED:
            raise EarmarkError(f"a permutation has at most {MAX_PERMUTED} parts")
        after: list[tuple[Frontier, set[str]]] = [(frontier, set())]
        for subset in range(1, 1 << len(items)):
            outcomes = []
            for last, item in enumerate(items):
                if subset >> last & 1:
                    before, slots = after[subset ^ 1 << last]
                    reached, more = self._expand(item, before)
                    outcomes.append((reached, _disjoint(slots, more)))
            after.append(self._either(outcomes))
        return after[-1]

    def _filled(self, pending: Pending, slot: str) -> Pending:
        return pending._replace(filled=pending.filled | {slot}) if slot in self._block.slots else pending

    def _range(self, numbers: Range, slot: str, frontier: Frontier) -> Frontier:
        if (count := len(numbers.wholes) * len(numbers.tenths)) > MAX_RANGE:
            raise EarmarkError(f"the range has {count:,} numbers, and the limit is {MAX_RANGE:,}")
        if (numbers, slot) not in self._ranges:
            self._ranges[numbers, slot] = range_automaton(numbers, slot, self._network.budget)
        automaton = self._ranges[numbers, slot]
        return self._merged(
            (self._filled(pending._replace(spoken=True), slot), self._network.insert(state, automaton))
            for pending, state in self.end_words(frontier).items()
        )

    def _list_value(
        self, item: ListValue, name: str, slot: str, start: Frontier
    ) -> tuple[Frontier, set[str]]:
        if item.value is None:
            start = {pending._replace(value=""): state for pending, state in start.items()}
        frontier, slots = self._nested(f"{{{name}}}", item.said, start)
        entries = []
        for pending, state in frontier.items():
            value = " ".join((pending.value or "").split()) if item.value is None else item.value
            labels = (*pending.labels, Label(slot=slot, value=value)) if slot else pending.labels
            entries.append((self._filled(pending._replace(labels=labels, value=None), slot), state))
        if slots and item.value is None:
            raise item.said.source.error("a value that refers to a list needs an 'out'")
        return self._merged(entries), slots

    def _list(self, reference: ListReference, frontier: Frontier) -> tuple[Frontier, set[str]]:
        name, slot = reference.list_name.strip(), "" if reference.is_capture else reference.slot_name.strip()
        slots: set[str] = set()
        if inline := reference.get_inline_range():
            first, last, step = inline
            if not (step and first <= last < 10**9):
                raise EarmarkError(f"{{{name}}} is not a range from low to high, of at most nine digits")
            frontier = self._range(Range(range(first, last + 1, step)), slot, frontier)
        elif isinstance(values := _defined(name, self._block.lists, "lists"), Range):
            frontier = self._range(values, slot, frontier)
        else:
            frontier, slots = self._either([self._list_value(item, name, slot, frontier) for item in values])
        return frontier, _disjoint(slots, {slot} - {""})

    def _nested(self, name: str, template: Template, frontier: Frontier) -> tuple[Frontier, set[str]]:
        if name in self._within:
            cycle = [*self._within[self._within.index(name) :], name]
            raise EarmarkError(f"the grammar is recursive: {' uses '.join(cycle)}")
        self._within.append(name)
        with _blamed(template):
            outcome = self._expand(template.expression, frontier)
            if isinstance(template.expression, TextChunk):  # name this line, not that of the next space
                for token in readings(template.expression.text):
                    word_pronunciations(token[0][0])
        self._within.pop()
        return outcome

    def _expand(self, expression: Expression, frontier: Frontier) -> tuple[Frontier, set[str]]:
        self._network.budget.spend(len(frontier))
        if isinstance(expression, TextChunk):
            return self._text(expression.original_text, frontier), set()
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise EarmarkError(f"brackets, rules and lists are nested over {MAX_DEPTH} deep")
        if isinstance(expression, RuleReference):
            name = expression.rule_name.strip()
            outcome = self._nested(
                f"<{name}>", _defined(name, self._block.rules, "expansion_rules"), frontier
            )
        elif isinstance(expression, ListReference):
            outcome = self._list(expression, frontier)
        elif isinstance(expression, Alternative):
            outcome = self._either([self._expand(item, frontier) for item in expression.items])
        elif isinstance(expression, Permutation):
            outcome = self._permutation(expression.items, frontier)
        else:
            assert isinstance(expression, Group)
            outcome = self._sequence(expression.items, frontier)
        self._depth -= 1
        return outcome

    def words(self, template: Template, start: int) -> Frontier:
        """The template as whole words from a state."""
        with _blamed(template):
            frontier = self.end_words(self._expand(template.expression, {Pending(): start})[0])
            if not all(pending.spoken for pending in frontier):
                raise EarmarkError("the sentence can be empty: it needs a word that is not optional")
            return frontier


def expand(templates: Templates, budget: Budget, longest: int) -> Automaton:
    """Every path is [skipped] [skipped] [negation VETO] sentence defaults [skipped] intent."""
    network = Network(budget)
    ranges: dict[tuple[Range, str], Automaton] = {}

    def maybe_skipped(state: int) -> int:
        expander = _Expander(network, templates.blocks[0], ranges)
        ends = [end for words in templates.skip_words for end in expander.words(words, state).values()]
        return network.join([state, *ends])

    plain = maybe_skipped(maybe_skipped(0))
    negated = network.join([network.chain(plain, map(Label, words)) for words in NEGATIONS])
    start = network.join([plain, network.chain(negated, [VETO])])
    for block in templates.blocks:
        expander, ends = _Expander(network, block, ranges), []
        for sentence in block.sentences:
            for pending, state in expander.words(sentence, start).items():
                unfilled = [Label(slot=s, value=v) for s, v in block.slots.items() if s not in pending.filled]
                ends.append(network.chain(state, unfilled))
        network.chain(maybe_skipped(network.join(ends)), [Label(intent=block.intent)])
    return network.minimal(longest)
