"""Never act on what was not said: each test of a command, in the language of chords."""

from dataclasses import replace

import numpy as np
import pytest
from grammar_paths import one
from hypothesis import given, settings
from hypothesis import strategies as st

from chords import chord, chord_model, play
from earmark import EarmarkError, Model, Spotter
from earmark.grammar import misfits, read_grammar
from earmark.grammar.calibration import TAG, WITH_CTC, calibration_section
from earmark.grammar.labels import STRAY
from earmark.phones import PHONES
from earmark.strictness.prediction import strictness_section
from earmark.words import ENGLISH, pronounce

HOME = """\
intents:
  Oven: {data: [{sentences: ["set the oven to {50..250:heat} degrees"]}]}
  Timer: {data: [{sentences: ["set a timer for ({1..60:minutes} minutes|{1..9:hours} hours)"]}]}
  Volume: {data: [{sentences: ["volume {1..100:level}"]}]}
  Light: {data: [{sentences: ["turn {state} the {room} light"]}]}
  Off: {data: [{sentences: ["turn off the lights [in the {room}]"]}]}
  Lock: {data: [{sentences: [lock the front door]}]}
lists:
  state: {values: [on, off]}
  room: {values: [bedroom, kitchen, "Danny's"]}
skip_words: [please]
"""


def slurred_kitchen(share):
    """Its K is this much of an M."""
    first = (1 - share) * chord("K") + share * chord("M")
    return "turn on the", first.astype(np.int16), *map(chord, pronounce("kitchen")[0][1:]), "light"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    (path := tmp_path_factory.mktemp("grammar") / "home.yaml").write_text(HOME)
    return Spotter(model=chord_model(), grammar=read_grammar(path))


def calibrated(**changes):
    return Model(chord_model().sections | calibration_section(replace(WITH_CTC, **changes)))


@pytest.fixture(scope="module")
def no_strays(home):
    """Chords are heard so surely that a slurred one, with the vowel before it, makes a stray syllable."""
    return Spotter(model=calibrated(stray=60), grammar=home.grammar)


def commands(spotter, *parts):
    return spotter.copy().process(play(1, *parts, 5))


def meanings(spotter, *parts):
    return [(event.intent, event.slots) for event in commands(spotter, *parts)]


def between(text, other):
    """Each phone of the text that the other lacks there is played half-way to the other's."""
    pairs = zip(pronounce(text)[0], pronounce(other)[0], strict=True)
    return play(*(chord(phone, blend=rival) for phone, rival in pairs))


@pytest.mark.parametrize(
    "said",
    [
        "set the oven to forty degrees",
        "set the oven to two hundred seventy five degrees",
        "set the oven to two seventy five degrees",
        "set a timer for seventy minutes",
        "set a timer for ninety minutes",
        "volume one hundred fifteen",
        "volume one fifty",
        "turn on the bathroom light",
        "turn on the Debbie's light",
        "set a timer for half an hour",
        "I locked the front door",
        "unlock the front door",
        "lock the door",
        "turn on the big kitchen light",
    ],
)
def test_what_the_grammar_lacks_is_not_understood(home, said):
    assert not commands(home, said)


@settings(max_examples=25)
@given(st.integers(0, 330), st.data())
def test_a_number_is_heard_as_itself_or_not_at_all(home, number, data):
    words = " ".join(data.draw(st.sampled_from(ENGLISH.number_readings(number))))
    wanted = [("Volume", {"level": number})] if 1 <= number <= 100 else []
    assert meanings(home, f"volume {words}") == wanted


@pytest.mark.parametrize("quiet", [0, 0.4, 2, 3])
@pytest.mark.parametrize("negation", ["don't", "please do not"])
def test_a_negation_holds_over_a_pause(home, negation, quiet):
    assert not commands(home, negation, quiet, "lock the front door")


def test_a_negation_is_forgotten_and_other_speech_is_no_negation(home):
    assert meanings(home, "don't", 5, "lock the front door") == [("Lock", {})]
    assert meanings(home, "doubt", 2, "lock the front door") == [("Lock", {})]


def test_a_value_that_might_as_well_be_another_is_refused(grammar):
    spotter = Spotter(
        model=chord_model(), grammar=grammar(one("call {who}", lists={"who": {"values": ["Tim", "Kim"]}}))
    )
    assert meanings(spotter, "call Kim") == [("It", {"who": "Kim"})]
    assert not commands(spotter, "call", between("Tim", "Kim"))
    either = Spotter(model=chord_model(), grammar=grammar(one("call (Tim|Kim)")))
    assert meanings(either, "call", between("Tim", "Kim")) == [("It", {})]


def test_a_number_among_words_has_its_decoy_however_lax_the_word_test(grammar):
    lax = calibrated(allowance=60, gain_growth=0)
    spotter = Spotter(model=lax, grammar=grammar(one("pour (fifty|nineteen) cups")))
    said = ["fifty", "nineteen", "fifteen", "ninety"]
    assert [len(commands(spotter, f"pour {number} cups")) for number in said] == [1, 1, 0, 0]


@pytest.mark.parametrize("extra", ["big", "blue", "iced", "old"])
def test_a_further_word_is_refused_however_lax_the_word_test(home, extra):
    spotter = Spotter(model=calibrated(allowance=100, gain=-10, gain_growth=0), grammar=home.grammar)
    spotter.not_understood = True
    said = "turn on the kitchen light", f"turn on the {extra} kitchen light"
    (plain,), (refused,) = (commands(spotter, text) for text in said)
    assert (plain.kind, refused.kind) == ("command", "not_understood")
    assert STRAY in [home.grammar.labels[number] for number in refused.sentence.labels]


@pytest.mark.parametrize(
    ("listed", "said"), [("bedroom", "bathroom"), ("triple", "double"), ("Tuesday", "Thursday")]
)
def test_a_word_that_could_stand_for_a_listed_one_is_its_decoy(grammar, listed, said):
    lax = calibrated(allowance=100, gain=-10, gain_growth=0, stray=100)
    alone, both = (
        Spotter(model=lax, grammar=grammar(one("choose {it} now", lists={"it": {"values": values}})))
        for values in ([listed], [listed, said])
    )
    assert meanings(alone, f"choose {listed} now") == [("It", {"it": listed})]
    assert meanings(both, f"choose {said} now") == [("It", {"it": said})]
    alone.not_understood = True
    (refused,) = commands(alone, f"choose {said} now")
    assert refused.kind == "not_understood"
    assert said.lower() in [alone.grammar.labels[number].word for number in refused.sentence.labels]


@pytest.mark.parametrize(
    "values",
    [
        ["downstairs", "up stairs"],
        ["upstairs", "Down-stairs"],
        ["down stairs", "upstairs"],
        ["inside", "out side"],
        ["bedroom", "bath room"],
    ],
)
def test_no_decoy_is_a_listed_value_that_is_spelt_another_way(grammar, values):
    spotter = Spotter(
        model=calibrated(gain_growth=0),
        grammar=grammar(one("choose {it} now", lists={"it": {"values": values}})),
    )
    for value in values:
        (event,) = commands(spotter, f"choose {value} now")
        assert event.slots == {"it": value} and min(event.sentence.leads) > 3


def test_a_graph_with_no_room_for_further_decoys_still_has_its_opposites(home, monkeypatch):
    roomy = len(home.grammar.table(home.model.sections))
    for limit in range(roomy // 20, 0, -50):
        monkeypatch.setattr("earmark.grammar.graph.MAX_NODES", limit)
        if (lean := len(home.grammar.table(home.model.sections))) != roomy:
            break
    assert lean < 0.9 * roomy
    spotter = Spotter(model=calibrated(allowance=100, gain_growth=0), grammar=home.grammar)
    assert commands(spotter, "lock the front door") and not commands(spotter, "unlock the front door")


def test_of_homophones_one_is_heard(grammar):
    spotter = Spotter(
        model=chord_model(), grammar=grammar(one("call {who}", lists={"who": {"values": ["Ann", "Anne"]}}))
    )
    assert len(commands(spotter, "call Anne")) == 1


def test_a_slurred_slot_has_less_confidence_than_its_neighbour(no_strays):
    (clear,) = commands(no_strays, "turn on the kitchen light")
    (slurred,) = commands(no_strays, *slurred_kitchen(0.6))
    assert slurred.slots == clear.slots == {"state": "on", "room": "kitchen"}
    assert slurred.confidence["state"] >= clear.confidence["state"]
    assert 0.5 <= slurred.confidence["room"] < clear.confidence["room"] <= 1
    assert list(clear.as_dict()["confidence"]) == ["state", "room"]


def test_the_false_alarm_rate_sets_how_doubtful_a_command_may_be(home):
    def taken(rate):
        spotter = Spotter(model=home.model, grammar=home.grammar, fa_per_hour=rate)
        return [len(commands(spotter, *slurred_kitchen(share))) for share in np.arange(0.5, 0.95, 0.04)]

    strict, usual, loose = map(taken, (0.001, 0.2, 40))
    assert strict[0] == 1 and sum(strict) < sum(usual) < sum(loose) and loose == sorted(loose, reverse=True)


@pytest.mark.parametrize(
    "gap", [[0.7], [1.0], [0.3, chord("AH", 8), chord("M", 6), 0.6]], ids=["0.7", "1", "um"]
)
def test_a_sentence_that_can_go_on_waits_for_one_who_hesitates(home, gap):
    assert meanings(home, "turn off the lights", *gap, "in the kitchen") == [("Off", {"room": "kitchen"})]
    assert meanings(home, "set a timer for", *gap, "five minutes") == [("Timer", {"minutes": 5})]
    assert not commands(home, "turn off the lights", *gap, "in the garage")


@pytest.mark.parametrize(
    "said", ["lock the front door", "volume fifteen", "turn on the kitchen light please"]
)
def test_a_sentence_whose_meaning_is_settled_comes_within_400_ms(home, said):
    (event,) = commands(home, said)
    assert event.emitted <= 1 + len(play(said)) / 16000 + 0.4


def test_a_model_s_own_tests_are_used_and_damaged_ones_refused(home, no_strays):
    def with_section(section):
        return Spotter(model=Model(chord_model().sections | section), grammar=home.grammar)

    lax = replace(WITH_CTC, allowance=60, gain_growth=0, stray=60)
    said = slurred_kitchen(0.9)
    assert commands(with_section(calibration_section(lax)), *said) and not commands(no_strays, *said)
    for damaged in b"", np.full(len(vars(lax)), np.nan, "<f4").tobytes():
        with pytest.raises(EarmarkError, match="damaged"):
            with_section({TAG: damaged})
    with pytest.raises(EarmarkError, match="damaged"):
        with_section({misfits.TAG: b"1234"})


def test_a_model_s_own_misfits_forgive_the_phones_that_it_confuses_and_no_others(no_strays):
    home = no_strays
    weights = misfits.plain_weights(home.model)
    weights.own[[PHONES.index("K"), len(PHONES) + PHONES.index("K")]] -= 30
    model = Model(home.model.sections | misfits.misfits_section(weights))
    spotter = Spotter(model=model, grammar=home.grammar)
    assert commands(spotter, *slurred_kitchen(0.9)) and not commands(home, *slurred_kitchen(0.9))
    assert not commands(spotter, "turn on the bathroom light")


def test_a_word_of_rare_phones_is_not_lost_to_one_of_common_phones(grammar):
    """The scorer has learnt which phones are common, so where it wavers evenly the rare one was said."""

    def heard(common):
        trigram = np.ones([len(PHONES)] * 3)
        trigram[..., PHONES.index(common)] = 300
        usual = chord_model().strictness()
        statistics = replace(usual.statistics, trigram=trigram / trigram.sum(axis=2, keepdims=True))
        sections = chord_model().sections | strictness_section(
            statistics, usual.calibration, usual.calibration
        )
        model = Model(sections | calibration_section(replace(WITH_CTC, lead=0)))
        spotter = Spotter(
            model=model, grammar=grammar(one("call {who}", lists={"who": {"values": ["Tim", "Kim"]}}))
        )
        return meanings(spotter, "call", between("Tim", "Kim"))

    assert heard("T") == [("It", {"who": "Kim"})]
    assert heard("K") == [("It", {"who": "Tim"})]
