"""What each stage of the C runtime costs: CPU time here, and instructions on ARM under emulation.

It builds the programs in edge/bench. The cost of a stage of the scorer is that of the scorer up to and
including it, less that of the stages before it. The search is given the scorer's rows.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark import Model, Spotter
from earmark.errors import EarmarkError
from earmark.event import RATE
from earmark.runtime import frame_costs
from earmark_tools.benchmark.building import EDGE, INCLUDES, check_sources, run
from earmark_tools.benchmark.material import keywords_for
from earmark_tools.training.tables import read_network

SCORER_STAGES = "spectrum", "features", "network"
REPEATS = 15  # the least time is kept: whatever else the machine does can only add to it
AARCH64 = "aarch64-linux-gnu-gcc"
ARM32 = "arm-linux-gnueabi-gcc -mcpu=arm1176jzf-s -marm -mfloat-abi=softfp"  # for ARMv6, as Pi OS is
ARM_BUILDS = {
    "Pi 5": (AARCH64, "qemu-aarch64 -cpu cortex-a76"),
    "Pi 3, 4": (AARCH64, "qemu-aarch64 -cpu cortex-a53"),
    "Pi 2 to 4, 32-bit": (ARM32, "qemu-arm -cpu cortex-a7"),
    "Pi Zero": (ARM32, "qemu-arm -cpu arm1176"),
}


@dataclass(frozen=True)
class Workload:
    """A folder with the tables and samples that the programs read, and for the programs themselves."""

    folder: Path
    counts: Sequence[int]  # of keywords
    seconds: float
    multiply_adds: float  # of the network, for a second of audio, counting those by zero

    def arguments(self, stage: str, count: int | None = None) -> list[str | Path]:
        heard = "rows" if count else "samples"
        return [stage, *(self.folder / name for name in ("model", str(count or self.counts[0]), heard))]

    def build(self, compiler: str) -> Path:
        program = self.folder / compiler.split()[0]
        if program.exists():
            return program
        sources = [EDGE / "bench/stages.c", *EDGE.glob("src/**/*.c")]
        run(*compiler.split(), "-O3", "-static", *INCLUDES, "-o", program, *sources)
        return program


def workload(folder: Path, model: Model, counts: Sequence[int], speech: np.ndarray) -> Workload:
    check_sources()
    if "NNET" not in model.sections:
        raise EarmarkError("only a model with a network, such as standard, is measured stage by stage")
    words = keywords_for(max(counts))
    for count in counts:
        (folder / str(count)).write_bytes(Spotter(words[:count], model).tables.keywords)
    (folder / "model").write_bytes(model.table)
    (folder / "samples").write_bytes(speech.tobytes())
    (folder / "rows").write_bytes(frame_costs(model, speech).tobytes())
    network = read_network(model.sections["NNET"])
    layers = network.stem, network.taps, network.up, network.down, network.head[: model.cost_columns]
    multiply_adds = sum(layer.weights.size for layer in layers) / model.step_seconds
    return Workload(folder, counts, len(speech) / RATE, multiply_adds)


def cpu_seconds(work: Workload, program: Path) -> dict[str, float]:
    """Of each stage, for a second of audio."""
    return _stage_costs(work, lambda arguments: float(run(program, *arguments).stdout), REPEATS)


def instructions(work: Workload, compiler: str, emulator: str) -> dict[str, float]:
    """Of each stage, for a second of audio."""
    plugin, program = work.folder / "count.so", work.build(compiler)
    major = re.findall(r"\d+(?=\.)", run(emulator.split()[0], "--version").stdout)[0]
    run("cc", "-O2", "-shared", "-fPIC", f"-DQEMU_MAJOR={major}", "-o", plugin, EDGE / "bench/count.c")
    command = *emulator.split(), "-plugin", str(plugin), str(program)
    return _stage_costs(work, lambda arguments: float(run(*command, *arguments).stderr), 1)


def multiply_adds_a_cycle(work: Workload, program: Path, network_seconds: float) -> dict[str, float]:
    """On x86-64: of the network, of its dense kernel, and of the processor at its peak."""
    peak = work.folder / "peak"
    run("cc", "-O2", "-o", peak, EDGE / "bench/peak.c")
    runs = [run(peak).stdout + run(program, *work.arguments("product")).stdout for _ in range(REPEATS)]
    cycle, avx2, vnni, product = np.array([line.split() for line in runs], float).min(axis=0)
    seconds = {
        "The whole network": network_seconds / work.multiply_adds,
        "The dense kernel, in the cache": product,
        "Peak of AVX2's byte multiply": avx2,
        "Peak of AVX-512 VNNI": vnni,
    }
    return {name: cycle / each for name, each in seconds.items() if each}


def _stage_costs(
    work: Workload, measure: Callable[[list[str | Path]], float], repeats: int
) -> dict[str, float]:
    runs = [work.arguments(stage) for stage in ("nothing", *SCORER_STAGES)]
    searches = [work.arguments(stage, count) for count in work.counts for stage in ("nothing", "search")]
    totals = np.min([list(map(measure, runs + searches)) for _ in range(repeats)], axis=0) / work.seconds
    scorer, (loading, whole) = np.diff(totals[: len(runs)]), totals[len(runs) :].reshape(-1, 2).T
    names = *SCORER_STAGES, *(f"search, {count:,}" for count in work.counts)
    return dict(zip(names, [*scorer, *(whole - loading)], strict=True))
