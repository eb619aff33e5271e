"""The search graph of a grammar: its words, their decoys, and the pauses between them."""

import zlib
from collections.abc import Mapping
from functools import cache
from itertools import pairwise

from earmark.grammar.acoustics import Speller, cost
from earmark.grammar.automaton import Automaton
from earmark.grammar.calibration import CommandCalibration
from earmark.grammar.decoys import Decoys
from earmark.grammar.graph import NO_LOOP, GraphBuilder
from earmark.grammar.labels import DECOY, NEGATION, STRAY, Label
from earmark.grammar.tuning import Tuning
from earmark.runtime.model import Model
from earmark.words import Language

MEANINGS = 1 << 16
NUMBER_STEPS = 1000  # in 1, that a meaning tells apart
AFTER_HUM_SECONDS = 0.09  # of silence, which tells "um, lock" from "unlock"
TAIL = 0  # the node of the silence after every sentence


def _hashed(value: object) -> int:
    return zlib.crc32(ascii(value).encode()) % (MEANINGS - 1) + 1


def meaning_of(label: Label) -> int:
    """A hash, whose sum along a path is the same for all the ways to say one command."""
    if label.word or label == NEGATION:
        return 0
    if isinstance(label.value, int | float) and not isinstance(label.value, bool):
        return (_hashed(label.slot) | 1) * round(label.value * NUMBER_STEPS) % MEANINGS
    return _hashed((label.intent, label.slot, label.value))


def sound_of(label: Label, language: Language) -> int:
    """A hash of the label's word, the same for homophones; 0 if it has none."""
    return _hashed(language.pronounce(label.word)[0]) if label.word else int(label == STRAY)


def settled_states(automaton: Automaton, meanings: Mapping[Label, int]) -> set[int]:
    """Those at which a sentence may end, and no further word could change what it means."""
    rests: list[int | None] = [0]  # what every path from a state adds to the meaning, if that is one sum
    endings = {0}
    for state, arcs in enumerate(automaton[1:], 1):
        sums = {
            None if label.exit or (rest := rests[to]) is None else (meanings[label] + rest) % MEANINGS
            for label, to in arcs
        }
        rests.append(sums.pop() if len(sums) == 1 else None)
        if any(not label.word and to in endings for label, to in arcs):
            endings.add(state)
    return {state for state in endings if rests[state] is not None}


def sentence_graph(
    automaton: Automaton,
    numbers: Mapping[Label, int],
    language: Language,
    model: Model,
    tuning: Tuning,
    tests: CommandCalibration,
    is_lean: bool = False,
) -> GraphBuilder:
    """A state is the junction of the same number, but for the end, which is TAIL. The last is the start.

    A lean graph has no stray syllables or alike words, and about half the nodes.
    """
    speller, decoys = Speller(model, tuning.acoustic), Decoys(automaton, language, with_alike=not is_lean)
    graph = speller.graph
    *_, start = [speller.silence(), *(graph.junction() for _ in automaton[1:])]
    settled = settled_states(automaton, {label: meaning_of(label) for label in numbers})
    negated = {target for arcs in automaton for label, target in arcs if label == NEGATION}
    costs = {DECOY: cost(max(tests.lead - tuning.over_decoy, 0)), NEGATION: cost(tuning.negation)}
    pause_cost = max(cost(tuning.pause_per_second * model.step_seconds), 1)

    @cache
    def decoy_to(state: int, word: str) -> int:
        graph.arc(junction := graph.junction(), state, costs[DECOY], numbers[Label(word)])
        return junction

    def add_pause(state: int) -> None:
        """Silence, or "um" and then silence. One that is too dear to be a rival is not waited for."""
        step_cost = 0 if state in negated else pause_cost
        pause, hum = speller.silence(step_cost), speller.hum(pause_cost)
        entry_cost = step_cost + cost(tuning.rivalry) * (state in settled)
        if state != start:
            graph.arc(state, pause, entry_cost)
        graph.arc(state, hum, entry_cost + cost(tuning.hesitation))
        graph.arc(pause, hum, cost(tuning.hesitation))
        between = (speller.silence(NO_LOOP) for _ in range(round(AFTER_HUM_SECONDS / model.step_seconds) - 1))
        for source, target in pairwise([hum, *between, pause]):
            graph.arc(source, target)
        graph.arc(pause, state)

    def add_stray_syllable(state: int) -> None:
        """A decoy for a further word. A scorer often mishears a syllable, but seldom makes one up."""
        graph.arc(state, entry := graph.junction(), cost(tests.stray + tests.lead), numbers[DECOY])
        for end in speller.syllable(entry):
            graph.arc(end, state, 0, numbers[STRAY])

    for state, arcs in enumerate(automaton):
        # For each next word, the target of each of its arcs, and its surprise if that is a decoy.
        exits: dict[str, list[tuple[int, float | None]]] = {a.word: [(to, None)] for a, to in arcs if a.word}
        for decoy, target, decoy_surprise in decoys.beside(state):
            exits.setdefault(decoy, []).append((target, decoy_surprise))
        for word, node, variant_cost in speller.words(state, exits, language):
            for target, surprise in exits[word]:
                if surprise is None:
                    graph.arc(node, target, variant_cost, numbers[Label(word)])
                else:
                    graph.arc(node, decoy_to(target, word), variant_cost + cost(surprise), numbers[DECOY])
        if exits:
            add_pause(state)
            if not is_lean and model.has_ctc and state != start and state not in settled:
                add_stray_syllable(state)
        for label, target in arcs:
            if label.exit:
                graph.link(state, label.call, label.exit, target)
        # Of two meanings for the same words, the earlier is the cheaper.
        for order, (label, target) in enumerate(arc for arc in arcs if not arc[0].word and not arc[0].exit):
            graph.arc(state, target, costs.get(label, min(order, 8)), numbers[label])
    return graph
