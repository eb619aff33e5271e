"""check, explain and spot with --grammar."""

from pathlib import Path

import pytest

GRAMMAR = """\
intents:
  Call: {data: [{sentences: ["call {who} [now]"]}]}
  Timer: {data: [{sentences: ["wait for {1..60:minutes} minutes"]}]}
  Light: {data: [{sentences: [turn on the bedroom light]}]}
  Lights: {data: [{sentences: [turn on the bedroom lights]}]}
lists:
  who: {values: [Ann, Anne, Margaret, Zorblax]}
"""


@pytest.fixture
def run(earmark):
    Path("home.yaml").write_text(GRAMMAR)
    return lambda command, *arguments: earmark(command, "--grammar", "home.yaml", *arguments)


def test_check_names_values_and_sentences_that_sound_alike(run):
    report = run("check", "--json").report["grammar"]
    alike = {frozenset(pair["said"]): (set(pair["meanings"]), pair["distance"]) for pair in report["alike"]}
    assert alike[frozenset({"ann", "anne"})] == ({"who: Ann", "who: Anne"}, 0)
    assert alike[frozenset({"light", "lights"})][0] == {"Light", "Lights"}
    assert frozenset({"fifteen", "fifty"}) in alike and not any("margaret" in pair for pair in alike)
    assert report["guessed"] == ["zorblax"]
    text = run("check", "computer").out
    assert "strength" in text and "the same  ann / anne" in text


@pytest.mark.parametrize(
    ("said", "doubted", "why"),
    [
        ("turn on the bathroom light", "bathroom", "lacks that word"),
        ("turn on the playroom light", "bedroom", "was doubted"),
        ("turn off the bedroom light", "off", "lacks that word"),
        ("wait for ninety minutes", "ninety", "lacks that word"),
        ("turn on the old bedroom light", "the", "a further word"),
        ("never call Margaret", "never", "negated"),
        ("call Margaret tomorrow", None, "just after it"),
    ],
)
def test_explain_shows_what_was_doubted(run, record, said, doubted, why):
    (utterance,) = run("explain", "--json", record("said.wav", said)).report["commands"]["utterances"]
    assert (utterance["understood"], utterance["doubted"]) == (False, doubted) and why in utterance["why"]


def test_explain_shows_a_command_and_draws_without_keywords(run, record):
    outcome = run("explain", "--plot", "said.png", record("said.wav", "call Margaret"))
    assert "Call who=Margaret (" in outcome.out and Path("said.png").exists()


def test_spot_takes_keywords_for_wake_words(run, record):
    said = record("said.wav", "call Ann now", 1.5, "computer", "call Margaret now", 1.5, "computer", 6)
    events = run("spot", "-k", "computer", "--json", said).events
    assert [event.get("slots") or event["keyword"] for event in events] == [
        "computer",
        {"who": "Margaret"},
        "computer",
    ]
