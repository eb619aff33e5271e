"""The memory and stack that the runtime promises, and what it may not use."""

import functools
import re
import shutil
import subprocess

import pytest

from earmark import Spotter, load_model
from earmark.runtime import Model
from earmark.runtime.container import unpack
from earmark_tools.exports.c_source import exported_tables

KB = 1024
LEAST_AUDIO_RING = 4 * KB
DEVICES = ("kitchen lights", "bedroom lamp", "ceiling fan", "television", "garage door")
ACTIONS = (
    "switch on",
    "switch off",
    "measure",
    "show the",
    "enjoy",
    "how is",
    "check your",
    "push",
    "think",
    "book",
)
FIFTY = [f"{action} {device}" for action in ACTIONS for device in DEVICES]


@pytest.mark.parametrize(("model", "table_kb", "one_kb"), [("standard", 4000, 40), ("classic", 512, 32)])
def test_a_shipped_model_keeps_to_its_budgets_with_the_audio_ring(model, table_kb, one_kb):
    assert len(load_model(model).table) <= table_kb * 1000
    for keyword in "alexa", "hey computer", "smart mirror":
        assert Spotter(keyword, model).memory_bytes + LEAST_AUDIO_RING <= one_kb * KB
    assert Spotter(FIFTY, model).memory_bytes + LEAST_AUDIO_RING <= 64 * KB


def test_a_few_wake_words_keep_their_scout_within_the_budget():
    spotter = Spotter(["alexa", "computer", "jarvis", "blueberry", "bumblebee", "hey computer"])
    assert Model(unpack(exported_tables(spotter)[0])).scout
    assert spotter.memory_bytes + LEAST_AUDIO_RING <= 64 * KB
    assert Spotter(spotter.keywords, budget_kb=32).memory_bytes + LEAST_AUDIO_RING <= 32 * KB


def test_tiny_fits_a_microcontroller():
    spotter = Spotter("alexa", "tiny")
    assert sum(map(len, exported_tables(spotter))) <= 200_000
    assert spotter.memory_bytes <= 10 * KB
    assert Spotter(FIFTY, "tiny").memory_bytes + LEAST_AUDIO_RING <= 40 * KB


@pytest.fixture(scope="module")
def objects(root, tmp_path_factory):
    """A folder with an object file and a call graph for each source."""
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    folder = tmp_path_factory.mktemp("objects")
    flags = ["-std=c99", "-O3", "-fno-stack-protector", "-fcallgraph-info=su", f"-I{root}/edge/include"]
    subprocess.run(
        ["gcc", "-c", *flags, f"-I{root}/edge/src", *root.glob("edge/src/**/*.c")], cwd=folder, check=True
    )
    return folder


def test_no_chain_of_calls_takes_2_kb_of_stack(objects):
    text = "".join(path.read_text() for path in objects.glob("*.ci"))
    frames = {name: int(size) for name, size in re.findall(r'title: "(.+?)" label: ".*?(\d+) bytes', text)}
    calls = set(re.findall(r'sourcename: "(.+?)" targetname: "(.+?)"', text))
    assert "(dynamic)" not in text
    # A call through a pointer may reach any function that nothing calls by name.
    called = {callee for _, callee in calls}
    pointed_at = [name for name in frames if name not in called and (":" in name or "emission" in name)]
    calls |= {("__indirect_call", name) for name in pointed_at}
    red_zone = 128

    @functools.cache
    def deepest(name):  # recursion in C would be endless here, and fail the test
        return frames.get(name, 0) + max((deepest(b) for a, b in calls if a == name), default=red_zone)

    depths = {name: deepest(name) for name in frames if name.startswith("earmark_")}
    assert depths["earmark_process"] > 500
    assert max(depths.values()) < 2 * KB, depths


def test_it_has_no_variables_of_its_own_and_calls_only_memory_functions(objects):
    listing = subprocess.run(
        ["nm", "-f", "sysv", *objects.glob("*.o")], check=True, capture_output=True, text=True
    )
    symbols = [
        [part.strip() for part in line.split("|")] for line in listing.stdout.splitlines() if "|" in line
    ]
    assert [s[0] for s in symbols if re.match(r"\.bss|\.data(?!\.rel\.ro)|\*COM", s[-1])] == []
    outside = {s[0] for s in symbols if s[2] == "U"} - {s[0] for s in symbols if s[2] != "U"}
    assert outside <= {"memcmp", "memcpy", "memmove", "memset", "_GLOBAL_OFFSET_TABLE_"}
