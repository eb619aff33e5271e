"""From typed text to strings of phones."""

from earmark.words.keyword import MAX_KEYWORDS, Keyword, distinct, parse_keyword, phrase_key, read_keywords
from earmark.words.pronouncing import pronounce, word_pronunciations
from earmark.words.spelling import split_words

__all__ = [
    "MAX_KEYWORDS",
    "Keyword",
    "distinct",
    "parse_keyword",
    "phrase_key",
    "pronounce",
    "read_keywords",
    "split_words",
    "word_pronunciations",
]
