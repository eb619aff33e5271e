"""The spotter: samples in, events out."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from earmark.budget import DEFAULT_BUDGET_KB, KB, MIN_RING_BYTES
from earmark.errors import EarmarkError
from earmark.files.text import item_of
from earmark.runtime import Model, compile_keywords, load_model, pronounce_keywords
from earmark.runtime.engine import Engine, block_bytes
from earmark.runtime.scout import with_scout
from earmark.strictness.prediction import DEFAULT_FA_PER_HOUR
from earmark.words import Keyword, distinct, language_of, phrase_key
from earmark.words.keyword import MAX_TEXT_CHARACTERS, as_keyword

if TYPE_CHECKING:
    from earmark.grammar import Grammar

DEFAULT_WINDOW = 5.0  # seconds


class Spotter(Engine):
    """Listens for keywords, and for a grammar's commands, in one stream of 16 kHz mono audio.

    keywords:        each a `Keyword`, or a line as in a keyword file
    model:           "standard", "tiny", "classic", the path of a table, or a `Model`
    fa_per_hour:     false alarms to allow for each keyword, and for the grammar, in an hour of speech
    anywhere:        search running speech: do not favour a pause before the keyword
    grammar:         the path of a file of sentence templates, or a `Grammar`
    near_margin:     also report keywords whose score falls short by up to this much
    not_understood:  also report speech that the grammar rejects
    language:        the code, such as "de", for keywords and a grammar file that name no language
    wake:            the keywords that open the grammar, or True for all; with none it is always open
    window:          the seconds after a wake word in which a command may begin
    budget_kb:       the scout is left out if it and the least audio ring would pass this, or 64

    Any thread may call it; calls take turns.
    """

    def __init__(
        self,
        keywords: Iterable[Keyword | str] | Keyword | str = (),
        model: str | os.PathLike[str] | Model = "standard",
        fa_per_hour: float = DEFAULT_FA_PER_HOUR,
        anywhere: bool = False,
        grammar: str | os.PathLike[str] | Grammar | None = None,
        near_margin: float = 0.0,
        not_understood: bool = False,
        *,
        language: str | None = None,
        wake: Iterable[str] | str | bool = False,
        window: float = DEFAULT_WINDOW,
        budget_kb: float = DEFAULT_BUDGET_KB,
    ) -> None:
        language_of(language)
        given = [keywords] if isinstance(keywords, Keyword | str) else keywords
        items = filter(None, (item_of(k) if isinstance(k, str) else k for k in given))
        self.keywords = tuple(distinct(as_keyword(item, language) for item in items))
        if isinstance(grammar, str | os.PathLike):
            from earmark.grammar import read_grammar

            grammar = read_grammar(grammar, language=language)
        if not self.keywords and grammar is None:
            raise EarmarkError("nothing to listen for: give keywords or a grammar")
        self.model, self.grammar = load_model(model), grammar
        self.pronounced = pronounce_keywords(self.model, self.keywords)
        table = compile_keywords(self.model, self.pronounced, fa_per_hour, anywhere)
        commands = b"" if grammar is None else grammar.table(self.model.sections, fa_per_hour=fa_per_hour)
        if wake or grammar is None:
            scouted = with_scout(table, self.model, self.pronounced, fa_per_hour, anywhere)
            room = min(budget_kb, DEFAULT_BUDGET_KB) * KB - MIN_RING_BYTES
            if scouted != table and block_bytes(self.model, scouted, commands) <= room:
                table = scouted
        super().__init__(
            self.model,
            table,
            [keyword.text for keyword in self.keywords],
            commands,
            None if grammar is None else grammar.understand,
        )
        self._indices = {
            name: index
            for index, keyword in enumerate(self.keywords)
            for name in (keyword.text, phrase_key(keyword.text, keyword.language))
        }
        self.near_margin = near_margin
        self.not_understood = not_understood
        if wake and grammar is None:
            raise EarmarkError("a wake word opens a grammar, and there is none")
        waking = self._names if wake is True else [wake] if isinstance(wake, str) else wake or ()
        self.window = window
        self._set_wake([self._index(name) for name in waking], window)

    def set_live(self, keyword: str, live: bool) -> None:
        """Switches a keyword on or off. One that is off is as good as not listed."""
        self._switch(self._index(keyword), bool(live))

    def keyword_named(self, name: str) -> str:
        """The listed text of the keyword that is spelled so: `Hey_Computer` names "hey computer"."""
        return self.keywords[self._index(name)].text

    def _index(self, name: str) -> int:
        index = self._indices.get(name)
        if index is None and len(name) <= MAX_TEXT_CHARACTERS:
            for language in dict.fromkeys(keyword.language for keyword in self.keywords):
                index = self._indices.get(phrase_key(name, language)) if index is None else index
        if index is None:
            raise EarmarkError(f"{name[:60]!r} is not one of the keywords")
        return index
