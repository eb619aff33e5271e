"""Other languages: IPA as phones, spelling, numbers, and the calls to eSpeak NG."""
# ruff: noqa: RUF001

import dataclasses
import shutil
import subprocess
import unicodedata
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chords import chord_model, pronunciations
from earmark import EarmarkError, Keyword, Spotter
from earmark.phones import PHONES
from earmark.runtime import load_model, pronounce_keywords
from earmark.strictness.adapting import settings_of
from earmark.words import codes, espeak, ipa, language_of, parse_keyword
from earmark.words.foreign.customs import CUSTOMS
from earmark_tools.evaluation.matching import Span, find_keywords

needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")


def said(line):
    return [" ".join(phones) for phones in pronunciations(line)]


@pytest.fixture
def fresh():
    """No language remembers a word."""
    codes._foreign.cache_clear()


# The shipped network was trained with these, so a change here needs a new network.
@pytest.mark.parametrize(
    ("sounds", "phones"),
    [
        ("e ɛ", "EH"), ("eː", "EY"), ("o ɔ", "OW"), ("a ɑ", "AA"), ("y", "UW"), ("ø œ", "UH"), ("ɨ ɯ", "IH"),
        ("r ɾ ʁ ʀ", "R"), ("x χ ħ", "HH"), ("ç ɕ ʂ", "SH"), ("q", "K"), ("ɢ ɣ", "G"), ("β ʋ", "V"),
        ("bɔ̃ʒuʁ", "B OW NG ZH UW R"), ("ɔ̃n", "OW N"), ("niɲo", "N IY N Y OW"), ("ɲi", "N IY"),
        ("t͡ʃaʊ", "CH AW"), ("tsaɪt", "T S AY T"), ("paˈis", "P AA IY S"), ("aja", "AA Y AA"),
        ("pitːsa", "P IY T S AA"), ("ʔalla", "AA L AA"), ("ma˧˥", "M AA"), ("vr̩x", "V ER HH"),
        ("bɝd", "B ER D"),
    ],
)  # fmt: skip
def test_sounds_become_the_nearest_phones(sounds, phones):
    assert " ".join(ipa.ipa_to_phones(sounds)) == phones


@given(
    st.text([*ipa.VOWELS, *ipa.CONSONANTS, *"ːˈʲ ", ipa.NASAL, *ipa.SYLLABIC, *ipa.NONSYLLABIC], max_size=12)
)
def test_any_ipa_gives_phones_however_it_is_composed(sounds):
    phones = ipa.ipa_to_phones(sounds)
    assert set(phones) <= set(PHONES[1:])
    assert bool(phones) == any(c in ipa.VOWELS or c in ipa.CONSONANTS for c in sounds)
    assert ipa.ipa_to_phones(unicodedata.normalize("NFC", sounds)) == phones


@pytest.mark.parametrize(
    "typed", ["ʃɪˈvɔːn", "/ʃɪ.ˈvɔ:n/", "[ʃ ɪ v ɔː n]", "/sh ih v ao n/", "SH\xa0IH V AO N"]
)
def test_phones_are_ipa_or_arpabet(typed):
    assert said(f"Siobhan; phones: {typed}") == ["SH IH V AO N"]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("/sh ih v ax n/", "'AX' is not a phone"),
        ("salam", "'SALAM' is not a phone"),
        ("ʃ€", "'€' is not a sound"),
    ],
)
def test_a_slip_in_phones_is_not_taken_for_ipa(typed, cause):
    with pytest.raises(EarmarkError, match=cause):
        said(f"x; phones: {typed}")


@pytest.mark.parametrize(
    ("code", "clean", "typed"),
    [
        ("fa", "یک کتاب", "يك كتاب"),
        ("fa", "کانال 21", "کانال ۲۱"),
        ("fa", "کانال بیست و یک", "کانال ٢١"),
        ("fa", "2.5 درصد", "۲٫۵٪"),
        ("fa", "می\u200cخواهم", "مي خواهم"),
        ("fa", "چراغ\u200cها", "\u200fچـراغ\u200c\u200cها\u200c؟"),
        ("fa", "سلام", "ﺳﻼﻡ"),
        ("ro", "ușa și țara", "UŞA şi Ţara"),
        ("ro", "douăzeci și unu", "21"),
        ("de", "küchenlicht", "Ku\u0308chen\xadlicht!"),
        ("de", "eintausendfünfhundert prozent", "1.500 %"),
        ("fr", "l'entrée", "« L’Entrée »"),
        ("fr", "le salon", "'le salon'"),
        ("es", "menos dos coma cinco grados", "¿-2,5°?"),
        ("tr", "ışık iyi", "IŞIK İYİ"),
    ],
)
def test_text_as_people_type_it_is_the_clean_text(code, clean, typed):
    assert language_of(code).split_words(typed) == language_of(code).split_words(clean)


@needs_espeak
@pytest.mark.parametrize("word", ["می\u200cخواهم", "چراغ\u200cها"])
def test_a_non_joiner_may_be_left_out(word):
    assert said(f"{word}; language: fa") == said(word.replace("\u200c", "") + "; language: fa")


@needs_espeak
def test_diacritics_tell_words_apart():
    spotter = Spotter(
        ["schon", "schön", "fată; language: ro", "fata; language: ro"], chord_model(), language="de"
    )
    assert len({each.pronunciations for each in spotter.pronounced}) == 4
    assert spotter.keyword_named("SCHÖN") == "schön"


@pytest.mark.parametrize(
    ("code", "number", "wanted"),
    [
        ("de", "121", ["einhunderteinundzwanzig", "hunderteinundzwanzig"]),
        ("de", "1", ["eins", "ein", "eine"]),
        ("es", "21", ["veintiuno", "veintiún", "veintiuna"]),
        ("fr", "20.5", ["vingt virgule cinq", "vingt et demi"]),
        ("ro", "-2", ["minus doi", "minus două"]),
        ("fa", "2.5", ["دو ممیز پنج", "دو و نیم"]),
        ("pl", "2.3", ["dwa przecinek trzy"]),
        ("pt-BR", "16", ["dezesseis"]),
        ("pt-PT", "16", ["dezasseis"]),
        ("eu", "12", ["12"]),
    ],
)
def test_numbers_are_said_in_the_language(code, number, wanted):
    assert set(wanted) <= set(map(" ".join, language_of(code).number_readings(Decimal(number))))


@needs_espeak
@pytest.mark.parametrize(
    ("word", "code", "wanted"),
    [
        ("luz", "es", ["L UW TH", "L UW S"]),
        ("luz", "es-ES", ["L UW TH"]),
        ("luz", "es-MX", ["L UW S"]),
        ("luz", "es-419", ["L UW S"]),
        ("sol", "es", ["S OW L"]),
        ("dia", "pt", ["D IY AH", "JH IY AE"]),
        ("dia", "pt-PT", ["D IY AH"]),
        ("dia", "pt-BR", ["JH IY AE"]),
    ],
)
def test_a_code_with_no_region_takes_the_accents_of_both_continents(word, code, wanted):
    assert said(f"{word}; language: {code}") == wanted


@pytest.mark.parametrize("code", ["de", "es", "fa", "fr", "ro"])
def test_no_two_numbers_share_a_reading(code):
    numbers = [Decimal(halves) / 2 for halves in range(-40, 500)]
    readings = [tuple(words) for number in numbers for words in language_of(code).number_readings(number)]
    assert len(readings) == len(set(readings))


@settings(max_examples=200)
@given(st.sampled_from(["de", "fa", "ro", "zh", "eu"]), st.text(max_size=20))
def test_reading_any_text_gives_words_or_a_message(code, text):
    try:
        words = language_of(code).split_words(text)
    except EarmarkError:
        return
    assert all(word and word == word.strip() for word in words)


@needs_espeak
@pytest.mark.parametrize(
    ("line", "phones"),
    [
        ("Küchenlicht; language: de", "K UH SH AH N L IH SH T"),
        ("durch drei; language: de-AT", "D UH AH SH D R AY"),
        ("les enfants; language: fr", "L EH Z AA NG F AA NG"),
        ("l' eau; language: fr", "L OW"),
        ("week-end; language: fr", "W IY K EH N D"),
        ("چراغ خانه; language: fa", "CH EH R AA G EH HH AA N EH"),
        ("سلام; language: fa", "S AE L AA M"),
        ("lumină; language: ro", "L UW M IY N AH"),
        ("w domu; language: pl", "F D OW M UW"),
        ("你好; language: zh", "N IY HH AW"),
        ("door; language: de; say: Tür", "T UW AH"),
    ],
)
def test_a_phrase_is_pronounced_in_its_language(line, phones):
    assert phones in said(line)


@needs_espeak
def test_a_word_alone_has_no_liaison():
    assert said("six; language: fr") == ["S IY S"]


@needs_espeak
@pytest.mark.parametrize("code", CUSTOMS)
def test_the_words_of_each_language_s_customs_can_be_said(code):
    language = language_of(code)
    words = [*language.opposites, *(word for phrase in language.negations for word in phrase)]
    language.prepare(words)
    assert all(language.split_words(word) == [word] and language.pronounce(word) for word in words)


@needs_espeak
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("привет; language: de", "cannot pronounce 'привет'"),
        ("Licht 💡; language: de", "cannot pronounce '💡'"),
        ("日本; language: ja", "cannot pronounce '日本'"),
        ("Licht; language: xx", "eSpeak NG has no language 'xx'"),
        ("Licht; language: German", "'German' is not a language's code"),
        ("Licht; language: ../de", "is not a language's code"),
        ("Licht; language: de; language: fr", "is not understood"),
        ("Licht language: de", "put a semicolon"),
        ("سلام، چراغ; language: fa", "look like a list"),
        ("2.5; language: eu", "write it in words"),
    ],
)
def test_what_cannot_be_said_is_named(line, cause):
    with pytest.raises(EarmarkError, match=f"^keyword .*{cause}"):
        Spotter(line, chord_model())


def test_one_name_cannot_serve_two_languages():
    with pytest.raises(EarmarkError, match="given twice"):
        Spotter(["café 1", "café 1; language: fr"], chord_model())


@needs_espeak
def test_a_list_runs_espeak_once_a_language_and_again_for_its_phrases(fresh, monkeypatch):
    runs, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: runs.append(a) or run(*a, **k))
    lines = [
        "Licht an; not: nicht an",
        "Kanal 21",
        Keyword("Tür zu"),
        "hola; language: es",
        "hi; language: en",
    ]
    spotter = Spotter(lines, chord_model(), language="de")
    assert [each.language.code for each in spotter.pronounced] == ["de", "de", "de", "es", "en"]
    assert len(runs) == 4  # Spanish has two voices


def test_only_spelling_in_another_language_needs_espeak(fresh, monkeypatch):
    monkeypatch.setattr(espeak, "PROGRAM", "no-such-program")
    Spotter(["computer", parse_keyword("Licht; language: de; phones: lɪçt")], chord_model())
    with pytest.raises(EarmarkError, match="apt install espeak-ng"):
        Spotter("Licht", chord_model(), language="de")


@needs_espeak
def test_markup_and_punctuation_stay_text():
    plain, *others = espeak.transcribe(["sol mar", "sol. mar", "[[sol]] <mar>", "sol\nmar", "…"], "es")
    assert [each.ipa for each in others] == [plain.ipa] * 3 + [""]


def test_phones_that_are_common_abroad_get_a_higher_threshold_there():
    model = load_model("classic")
    lines = ["a", "b; language: es", "c"]
    keywords = pronounce_keywords(model, [parse_keyword(f"{line}; phones: /kalamata/") for line in lines])
    keywords[2] = dataclasses.replace(keywords[2], learnt=1)
    english, spanish, learnt = settings_of(model.strictness(), keywords, 2)
    assert spanish.raw_threshold > english.raw_threshold < learnt.raw_threshold
    assert learnt.raw_threshold == pytest.approx(
        settings_of(model.strictness(), keywords, 1)[0].raw_threshold, abs=0.05
    )
    assert learnt.fa_per_hour(learnt.threshold) == pytest.approx(2)


@pytest.mark.parametrize("text", ["things I like: pizza", "language: French", "سلام، دنیا", "سلام؛ دنیا"])
def test_a_name_may_look_a_little_like_a_setting_or_a_list(text):
    assert parse_keyword(f"{text}; phones: S AH").text == text


def test_a_persian_semicolon_parts_settings():
    assert parse_keyword("سلام؛ language: fa") == Keyword("سلام", language="fa")


def test_a_transcript_is_read_in_the_keywords_language():
    truth = find_keywords(["Kanal 4", "schön"], [Span("Schon Kanal vier!")], language_of("de"))
    assert [span.text for span in truth.said] == ["Kanal 4"]


def test_recordings_leave_the_spelling_s_threshold_as_it_was():
    model = load_model("classic")
    (typed,) = pronounce_keywords(model, [Keyword("kitchen")])
    both = dataclasses.replace(
        typed, pronunciations=(*typed.pronunciations, ("K", "IY", "CH", "EH", "N")), learnt=1
    )
    alone, beside = (settings_of(model.strictness(), [each], 0.2) for each in (typed, both))
    assert [point.threshold for point in beside[:-1]] == [point.threshold for point in alone]
