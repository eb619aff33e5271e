"""Words of any language in IPA, from the program eSpeak NG. It is under the GPL, so it is never linked."""
# ruff: noqa: RUF001

import re
import subprocess
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from earmark.words.language import LanguageUnavailable

PROGRAM = "espeak-ng"
MISSING = "languages other than English need eSpeak NG: install it with 'sudo apt install espeak-ng'"
MAX_CHARACTERS = 200
READABLE = "'-\u200c%&+=@°$€£"  # besides letters, marks and digits
SWITCH = re.compile(r"\([a-z][\w-]*\)")
# Codes whose voice has another name. The plain Mandarin voice reads its own pinyin as English.
VOICES = {
    "zh": "cmn-latn-pinyin", "cmn": "cmn-latn-pinyin", "zh-hk": "yue", "no": "nb", "nn": "nb", "pt-pt": "pt",
    "es-es": "es",
}  # fmt: skip
OTHER_ACCENTS = {"es": "es-419", "pt": "pt-br"}  # of the Americas: the plain voices are European

# eSpeak NG's output is not quite IPA. These rewrite one phoneme of it, as (pattern, replacement).
NOTATION = (
    (r"(?<=[^ˈˌ])ɜ$|[0-9\[^\"+`#!-]", ""),  # tones, of which the third is printed as ɜ, and variants' marks
    (r"\?\?", "ʊɐ"),
    (r"(?<=.)h$", "ʰ"),
    (r"nɡ$", "ŋ"),
    (r"s\.", "ʂ"),
    (r"z\.", "ʐ"),
    (r"\.", ""),
    (r"ɔø", "ɔʏ"),
    (r"r̝̊", "ʂ"),
    (r"r̝", "ʐ"),
    (r"ɯᵝ", "ʉ"),
)
ASCII_PHONEMES = str.maketrans("SZNAEIOUTDXQRLYVB@&?*", "ʃʒŋɑɛɪɔʊθðχɣʀɫʏʌβəæʔɾ")
# Where a voice prints a letter for the phoneme's spelling or history, and people say another sound.
AS_SAID = {
    "de": (("[ɾr](?![ˈˌ]?[aɑeɛəɜiɪoɔuʊyøœ])", "ɐ"), ("([aɑ]ː?)ɐ", r"\1"), ("y(?!ː)", "ʏ")),
    "es": (("ʎ", "ʝ"),),
    "fa": (("a", "æ"), ("ː", ""), ("q", "ɢ")),
    "fr": (("œ̃", "ɛ̃"), ("y(?=ˈ?i)", "ɥ")),
    "nl": (("ɣ", "x"),),
    **dict.fromkeys(("ro", "ru", "vi"), (("y", "ɨ"),)),
    **dict.fromkeys(("cs", "hu", "sk"), (("c", "tʲ"), ("ɟ", "dʲ"))),
    **dict.fromkeys(
        ("as", "bn", "gu", "hi", "kn", "ml", "mr", "ne", "or", "pa", "si", "te", "ur"),
        (("c", "ʧ"), ("ɟ", "ʤ")),
    ),
}


@dataclass(frozen=True)
class Transcription:
    """What eSpeak NG made of a word.

    ipa:       empty if it had nothing to say
    switched:  it used another language's rules, as for a loanword or a word in another script
    spelled:   it named letters or signs that it could not read, so `ipa` is not how the word is said
    """

    ipa: str
    switched: bool
    spelled: bool


def _run(voice: str, text: str) -> str:
    # With -l, each line shorter than that is a clause of its own, and gets one line of output.
    arguments = ("-q", "-b", "1", "-v", voice, "--ipa", "--sep=_", "-l", "10000")
    try:
        done = subprocess.run([PROGRAM, *arguments], input=text.encode(), capture_output=True, check=False)
    except FileNotFoundError:
        raise LanguageUnavailable(MISSING) from None
    if b"voice does not exist" in done.stderr:
        raise LanguageUnavailable(
            f"eSpeak NG has no language {voice!r}: '{PROGRAM} --voices' lists their codes"
        )
    if done.returncode:
        reason = " ".join(done.stderr.decode(errors="replace").split()) or f"status {done.returncode}"
        raise LanguageUnavailable(f"{PROGRAM} failed: {reason}")
    return done.stdout.decode(errors="replace")


def voice_for(language: str) -> str:
    """The voice's name for a code such as "de", "pt-BR" or "sv-SE"."""
    code = language.lower().replace("_", "-")
    base = code.partition("-")[0]
    if base == "es" != code and code not in VOICES:
        return OTHER_ACCENTS[base]
    regional = code if code in ("pt-br", "fr-be", "fr-ch") else base
    return VOICES.get(code) or VOICES.get(base) or regional


def plain(word: str) -> str:
    """Only what is part of a word, so that nothing ends the line early or is read as markup."""
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in READABLE else " " for c in word[:MAX_CHARACTERS])
    return " ".join(unicodedata.normalize("NFC", "".join(kept)).split())


def _rewritten(text: str, rules: Sequence[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


@lru_cache(maxsize=4096)
def _as_ipa(phoneme: str) -> str:
    return _rewritten(phoneme, NOTATION).translate(ASCII_PHONEMES)


def _transcription(word: str, line: str, voice: str) -> Transcription:
    parts = (part.split("_") for part in SWITCH.sub("", line).split())
    joined = ("".join(map(_as_ipa, part)) for part in parts)
    rules = AS_SAID.get(voice.partition("-")[0], ())
    said = [_rewritten(part, rules) for part in joined]
    switched = bool(SWITCH.search(line))
    # Numerals, and the scripts that have no spaces, rightly give several words.
    unspaced = not switched and any(unicodedata.east_asian_width(c) == "W" for c in word)
    several = unspaced or any(c.isnumeric() for c in word)
    spelled = not several and len(list(filter(None, said))) > len(re.split("[ '\u200c-]", word))
    return Transcription(" ".join(filter(None, said)), switched, spelled)


def transcribe(words: Sequence[str], language: str) -> list[Transcription]:
    """Each word or short phrase as it is said alone, by one run of the program."""
    voice, texts = voice_for(language), [plain(word) for word in words]
    spoken = list(dict.fromkeys(filter(None, texts)))
    lines = _run(voice, "".join(f"{word}\n" for word in spoken)).splitlines() if spoken else []
    if len(lines) != len(spoken):
        raise LanguageUnavailable(f"{PROGRAM} gave {len(lines)} pronunciations for {len(spoken)} words")
    found = {word: _transcription(word, line, voice) for word, line in zip(spoken, lines, strict=True)}
    return [found.get(word, Transcription("", False, False)) for word in texts]
