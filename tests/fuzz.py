"""Fuzzes the runtime's parsers under AddressSanitizer and UBSan: python tests/fuzz.py SECONDS [TARGET...]

It needs clang. Each target runs for SECONDS. Each input has its checksum mended, and whatever loads then
hears speech, full-scale DC, square waves and noise. The corpus and any failing input stay in build/fuzz.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from chords import chord_model, play, scouted_chord_model, word_testing_chord_model
from earmark import Spotter, load_model
from earmark.runtime.container import pack

EDGE = Path(__file__).resolve().parent.parent / "edge"
WORK = EDGE.parent / "build" / "fuzz"
KEYWORDS = ["fan", "fan off; not: fan of", "hey computer", "read"]
GRAMMAR = """\
language: en
intents:
  Fan: {data: [{sentences: ["fan (on|off)", "[set] speed {speed}"]}]}
lists:
  speed: {range: {from: 1, to: 3}}
"""
# The table, the model, and the build. UBSan sees the plain kernels' sums, and not the SIMD ones'.
TARGETS = {
    "standard": ("model", chord_model, "simd"),
    "standard-portable": ("model", chord_model, "portable"),
    "cascade": ("model", scouted_chord_model, "simd"),
    "classic": ("model", lambda: load_model("classic"), "simd"),
    "keywords": ("keywords", word_testing_chord_model, "simd"),
    "grammar": ("grammar", chord_model, "simd"),
}
# Loops whose branches say nothing of the input, and which would take most of the time if traced.
UNTRACED = "src:*/kernels/*\nfun:em_crc32\n"


def build(kind):
    program, untraced = WORK / f"fuzz-{kind}", WORK / "untraced.txt"
    sources = [EDGE / "fuzz" / "fuzz.c", *sorted(EDGE.glob("src/**/*.c"))]
    newest = max(path.stat().st_mtime for path in [*sources, *EDGE.glob("**/*.h")])
    if not program.exists() or program.stat().st_mtime < newest:
        untraced.write_text(UNTRACED)
        flags = ["-std=c99", "-O1", "-g", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
        flags += [f"-fsanitize-coverage-ignorelist={untraced}", f"-I{EDGE}/include", f"-I{EDGE}/src"]
        flags += ["-DEARMARK_PORTABLE"] * (kind == "portable")
        subprocess.run(["clang", *flags, *sources, "-o", program], check=True)
    return program


def audio():
    """Speech that sets off every stage, then full-scale DC, square wave and noise."""
    extremes = np.repeat([-32768, 32767], 800), np.tile([32767, 32767, -32768, -32768], 300)
    noise = np.random.default_rng(0).choice([-32768, 32767], 1200)
    return play("fan off", 0.1, "speed two", 0.6, *extremes, noise, steps=2).astype("<i2").tobytes()


def fuzz(name, seconds):
    table, make_model, kind = TARGETS[name]
    folder = WORK / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    (folder / "grammar.yaml").write_text(GRAMMAR)
    model = make_model()
    rate = 0.2 if model.scout else 40  # keywords as lax as that get no scout
    tables = Spotter(KEYWORDS, model, rate, grammar=folder / "grammar.yaml", wake=True).tables._asdict()
    for file, data in (tables | {"audio": audio()}).items():
        (folder / file).write_bytes(data)
    read_by_c = {tag: data for tag, data in model.sections.items() if tag not in ("STRI", "WORD")}
    (folder / "corpus" / "seed").write_bytes(pack(read_by_c) if table == "model" else tables[table])
    options = [f"-max_total_time={seconds}", "-seed=1", "-timeout=60", "-mutate_depth=2"]
    done = subprocess.run(
        [build(kind), *options, "corpus"],
        cwd=folder,
        env=os.environ | {"FUZZ_TABLE": table},
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    lines = done.stderr.splitlines()
    told = lines[-60:] if done.returncode else [line for line in lines if "DONE" in line]
    print(f"{name}:", "\n".join(told), flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=int)
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}; all by default"
    )
    args = parser.parse_args()
    if args.seconds < 1 or not TARGETS.keys() >= set(args.targets):
        parser.error(f"give 1 second or more, and targets from {', '.join(TARGETS)}")
    passed = [fuzz(name, args.seconds) for name in args.targets or TARGETS]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
