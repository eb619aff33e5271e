"""A grammar, from its file to its table and back from the runtime's labels to commands."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.errors import EarmarkError
from earmark.event import Sentence
from earmark.grammar.automaton import Automaton
from earmark.grammar.calibration import read_calibration
from earmark.grammar.decoys import decoys_of
from earmark.grammar.labels import RESERVED, Command, Label, command_of, slot_confidences
from earmark.grammar.misfits import TAG as MISFITS_TAG
from earmark.grammar.table import commands_table
from earmark.grammar.tuning import Tuning, tuning_for
from earmark.runtime.constants import MAX_SENTENCE_LABELS
from earmark.runtime.model import Model
from earmark.runtime.pronounced import pronounce_keywords
from earmark.strictness.prediction import DEFAULT_FA_PER_HOUR
from earmark.strictness.prediction import TAG as STATISTICS_TAG
from earmark.words import Language
from earmark.words.named import WithNames

if TYPE_CHECKING:
    from earmark.grammar.templates import Templates

MAX_LABELS = 65_535
MAX_GUESSED = 50_000  # letters; each takes about 0.5 ms


@dataclass(frozen=True)
class Grammar:
    automaton: Automaton
    labels: tuple[Label, ...]  # by the runtime's numbers; a command never has the reserved ones
    templates: "Templates" = field(repr=False, compare=False)
    notes: tuple[str, ...] = ()  # a line for each name, and each kind of sentence, that was left out
    max_tokens: int = 320  # paths that the search keeps, at about 75 bytes each

    @property
    def language(self) -> Language:
        return self.templates.language

    @property
    def intents(self) -> tuple[str, ...]:
        return tuple(label.intent for label in self.labels if label.intent)

    @property
    def slots(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label.slot for label in self.labels if label.slot))

    def language_for(self, model_sections: Mapping[str, bytes]) -> Language:
        """The language, ready to pronounce every word, and with the names as this model has learnt them."""
        language = self.language
        language.prepare([label.word for label in self.labels if label.word])
        if isinstance(language, WithNames):
            names = pronounce_keywords(Model(model_sections), language.names)
            return replace(language, said=tuple(each.pronunciations for each in names))
        return language

    def table(
        self,
        model_sections: Mapping[str, bytes],
        tuning: Tuning | None = None,
        fa_per_hour: float = DEFAULT_FA_PER_HOUR,
    ) -> bytes:
        """The table for `earmark_config.grammar`. It loads with any model of the same section HEAD."""
        tags = "HEAD", STATISTICS_TAG, MISFITS_TAG
        model = Model({tag: model_sections[tag] for tag in tags if tag in model_sections})
        calibration = read_calibration(model_sections)
        settings = tuning or tuning_for(model), calibration, fa_per_hour, self.max_tokens
        return commands_table(
            self.automaton, self.labels, self.language_for(model_sections), model, *settings
        )

    def interpret(self, numbers: Iterable[int]) -> Command:
        return command_of(self.labels[number] for number in numbers)

    def understand(self, sentence: Sentence) -> Command:
        """The command of a sentence that was heard, with the confidence in each slot."""
        labels = [self.labels[number] for number in sentence.labels]
        scored = zip(labels, map(min, sentence.fits, sentence.leads), strict=True)
        return replace(command_of(labels), confidence=slot_confidences(scored))


def compile_grammar(templates: "Templates", name: str) -> Grammar:
    """`name` stands before an error that no one template is to blame for."""
    from earmark.grammar.expansion import expand  # hassil is slow to import, and keywords do not need it
    from earmark.grammar.survey import survey
    from earmark.grammar.templates import PlacedError

    try:
        automaton, notes = expand(templates, MAX_SENTENCE_LABELS, share_lists=survey(templates))
        marked = (label for arcs in reversed(automaton) for label, _ in arcs)
        labels = dict.fromkeys(label for label in marked if label not in RESERVED and not label.exit)
        decoys = [decoys_of(label.word, templates.language, True) for label in labels if label.word]
        labels |= dict.fromkeys(Label(word) for words in decoys for word in words)
        if len(labels) + len(RESERVED) > MAX_LABELS:
            raise EarmarkError(f"the grammar is too large: it has over {MAX_LABELS:,} words and values")
        words = (label.word for label in labels if label.word)
        if sum(map(len, filter(templates.language.is_guessed, words))) > MAX_GUESSED:
            raise EarmarkError(
                f"the grammar is too large: its unlisted words have over {MAX_GUESSED:,} letters"
            )
    except EarmarkError as error:
        raise error if isinstance(error, PlacedError) else EarmarkError(f"{name}: {error}") from None
    return Grammar(automaton, (*RESERVED, *labels), templates, (*templates.notes, *notes))


def read_grammar(
    path: str | os.PathLike[str], *more: str | os.PathLike[str], language: str | None = None
) -> Grammar:
    """Read and compile files or folders of Home Assistant sentence templates.

    `language` is that of files which name none, and picks among those of a folder.
    """
    from earmark.grammar.reading import read_templates

    paths = list(map(Path, (path, *more)))
    return compile_grammar(read_templates(paths, language), ", ".join(map(str, paths)))
