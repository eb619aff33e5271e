"""List the words that sound like each word and could be said in its place: "bathroom" for "bedroom".

A masked language model gives the chance of each word in "bedroom or ___?".
"""

import argparse
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from rapidfuzz.distance import Levenshtein

from earmark.cli.main import guarded
from earmark.files.atomic import write_atomically
from earmark.words.english.lexicon import look_up
from earmark_tools.advice.likeness import common_phrases

MODEL = "distilbert/distilbert-base-uncased"
BATCH, CANDIDATES = 128, 100
FUNCTION_WORDS = 60  # the commonest, which are slurred and seldom change what a command means
MOST_SURPRISE, MOST_ALIKE = 4.05, 4  # unlikelier ones cost as many right commands as they stop wrong ones
# In phones. A scorer cannot tell nearer words apart, and the word test alone stops farther ones.
LEAST_EDITS, MOST_EDITED_SHARE = 2, 0.7

Surprises = Mapping[str, float]  # of words, in nats, the least first


def sound_alike(word: str, other: str) -> bool:
    edits = min(Levenshtein.distance(a, b) for a in look_up(word) for b in look_up(other))
    return LEAST_EDITS <= edits <= MOST_EDITED_SHARE * max(len(look_up(each)[0]) for each in (word, other))


def alike_file(alternatives: Iterable[tuple[str, Surprises]]) -> bytes:
    """A line for each word, sorted: the word, then each alternative with its surprise, parted by tabs."""
    lines = []
    for word, surprises in alternatives:
        kept = (
            f"{other} {nats:.1f}"
            for other, nats in surprises.items()
            if nats < MOST_SURPRISE and sound_alike(word, other)
        )
        if fields := list(islice(kept, MOST_ALIKE)):
            lines.append("\t".join([word, *fields]) + "\n")
    return "".join(sorted(lines)).encode()


def alternatives_by(name: str) -> Iterator[tuple[str, Surprises]]:
    """Among the listed words that are whole tokens of the model."""
    import torch
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForMaskedLM.from_pretrained(name)
    passed_over = set(islice((text for text in common_phrases() if " " not in text), FUNCTION_WORDS))
    words = sorted(word for word in tokenizer.get_vocab().keys() - passed_over if look_up(word))
    tokens = tokenizer.convert_tokens_to_ids(words)
    for first in range(0, len(words), BATCH):
        asked = words[first : first + BATCH]
        inputs = tokenizer([f"{word} or {tokenizer.mask_token}?" for word in asked], return_tensors="pt")
        with torch.no_grad(), torch.autocast("cpu"):
            logits = model(**inputs).logits[inputs.input_ids == tokenizer.mask_token_id]
        best = logits.float().log_softmax(1)[:, tokens].topk(CANDIDATES)
        for word, chances, others in zip(asked, best.values.tolist(), best.indices.tolist(), strict=True):
            yield word, {words[other]: -chance for other, chance in zip(others, chances, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m earmark_tools.lexicon.alike", description=__doc__)
    parser.add_argument("-o", "--output", required=True, metavar="FILE")
    write_atomically(parser.parse_args().output, alike_file(alternatives_by(MODEL)))


if __name__ == "__main__":
    sys.exit(guarded(main))
