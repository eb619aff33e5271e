"""The C decoder against a plain Viterbi search, and its bounds."""

from itertools import combinations, product

import numpy as np
import pytest

from earmark.errors import EarmarkError
from earmark.grammar.graph import NO_LOOP, Beam, GraphBuilder
from internals import ffi, lib

COLUMNS = 12
WIDE = Beam(width=1 << 20, max_tokens=64, max_marks=4000)
GUARD = b"\xa5" * 16


def load(data):
    graph, memory = ffi.new("em_graph *"), ffi.new("uint8_t[]", data)
    reader = ffi.new("em_reader *", (memory, len(data), True))
    return (graph, memory) if lib.em_graph_load(graph, reader, COLUMNS, 100) else None


class Decoder:
    def __init__(self, data):
        self.graph, self.memory = load(data)
        sizes = lib.em_decoder_state_bytes(self.graph), lib.em_decoder_scratch_bytes(self.graph)
        self.blocks = [bytearray(b"\x5a" * size + GUARD) for size in sizes]
        self.state = ffi.cast("em_decoder *", ffi.from_buffer(self.blocks[0]))
        lib.em_decoder_init(self.graph, self.state)
        lib.em_decoder_enter(self.state, 0, 0)

    def step(self, row, ceiling=lib.EM_NO_CEILING, misfits=ffi.NULL):
        scratch, row = ffi.from_buffer(self.blocks[1]), ffi.new("int32_t[]", list(row))
        lib.em_decoder_step(self.graph, self.state, scratch, row, misfits, ceiling)
        assert all(block.endswith(GUARD) for block in self.blocks)

    def paths(self):
        """{node: (whole cost, ((label, step), ...))}"""
        found = {}
        for token in self.state.tokens[0 : self.state.count]:
            labels, index = [], token.mark
            while mark := lib.em_decoder_mark(self.graph, self.state, index):
                labels.insert(0, (mark.label, mark.step))
                index = mark.previous
            found[token.node] = ((self.state.total + token.cost) % 2**32, tuple(labels))
        return found


def random_graph(rng, size=40, junctions=10):
    """(nodes, arcs), with the junctions first. Costs are large, so that few paths tie."""
    nodes = [None] * junctions + [
        (int(rng.integers(COLUMNS)), int(rng.choice([NO_LOOP, *rng.integers(5000, size=2)])))
        for _ in range(size - junctions)
    ]
    arcs = [
        (source, int(target), int(rng.integers(9000)), int(rng.integers(1, 100) * (rng.random() < 0.4)))
        for source in range(size)
        for target in rng.choice(range(source + 1 if source < junctions else 0, size), 4, replace=False)
    ]
    return nodes, arcs


def packed(nodes, arcs, beam):
    builder = GraphBuilder()
    for node in nodes:
        builder.node(*node) if node else builder.junction()
    for arc in arcs:
        builder.arc(*arc)
    return builder.pack(0, beam)


def viterbi_step(nodes, arcs, paths, row, step):
    """Paths are {node: (cost, the labels of every path that has that cost)}."""
    reached = {}

    def arrive(node, cost, labels):
        if nodes[node]:
            cost += row[nodes[node][0]]
            best, tied = reached.get(node, (cost, set()))
            if cost <= best:
                reached[node] = (cost, labels | tied if cost == best else labels)
        else:
            leave(node, cost, labels)

    def leave(node, cost, labels):
        for source, target, extra, label in arcs:
            if source == node:
                arrive(target, cost + extra, {path + ((label, step),) * bool(label) for path in labels})

    for node, (cost, labels) in paths.items():
        leave(node, cost, labels)
        if nodes[node] and nodes[node][1] != NO_LOOP:
            arrive(node, cost + nodes[node][1], labels)
    return reached


def assert_among(found, paths):
    assert found.keys() == paths.keys()
    for node, (cost, labels) in found.items():
        assert cost == paths[node][0]
        assert labels in paths[node][1]


def random_rows(rng, count):
    return rng.integers(60000, size=(count, COLUMNS)).tolist()


@pytest.mark.parametrize("seed", range(8))
def test_with_a_wide_beam_every_path_is_viterbis(seed):
    rng = np.random.default_rng(seed)
    nodes, arcs = random_graph(rng)
    decoder, paths = Decoder(packed(nodes, arcs, Beam(1 << 20, 64, 400))), {0: (0, {()})}
    for step, row in enumerate(random_rows(rng, 60)):
        paths = viterbi_step(nodes, arcs, paths, row, step)
        decoder.step(row)
        assert_among(decoder.paths(), paths)
        assert decoder.state.tokens[0].node == min(paths, key=lambda node: paths[node][0])


@pytest.mark.parametrize(("width", "cap"), [(1 << 20, 1), (1 << 20, 5), (30000, 64), (40000, 7)])
def test_pruning_keeps_exactly_the_cheapest_within_the_beam(width, cap):
    rng = np.random.default_rng(cap)
    nodes, arcs = random_graph(rng, junctions=0)
    decoder = Decoder(packed(nodes, arcs, Beam(width, cap, 4000)))
    decoder.step([0] * COLUMNS)
    paths = {0: (0, {()})}
    for step, row in enumerate(random_rows(rng, 80), start=1):
        ranked = sorted(viterbi_step(nodes, arcs, paths, row, step).items(), key=lambda item: item[1][0])
        paths = {node: path for node, path in ranked[:cap] if path[0] <= ranked[0][1][0] + width}
        decoder.step(row)
        assert_among(decoder.paths(), paths)


def test_ties_do_not_break_the_cap():
    nodes = [None] + [(0, 0)] * 50
    decoder = Decoder(packed(nodes, [(0, n, 0, 0) for n in range(1, 51)], Beam(10, 4, 4)))
    decoder.step([3] * COLUMNS)
    assert [cost for cost, _ in decoder.paths().values()] == [3] * 4


def test_a_short_horizon_runs_for_ever_and_gives_the_lagged_label():
    rng = np.random.default_rng(1)
    nodes, arcs = random_graph(rng)
    decoder, paths = Decoder(packed(nodes, arcs, Beam(1 << 20, 64, 200, horizon=4))), {0: (0, {()})}
    first = 2**32 - 100
    decoder.state.step = decoder.state.total = first
    for step, row in enumerate(random_rows(rng, 150)):
        paths = viterbi_step(nodes, arcs, paths, row, step)
        decoder.step(row)
        cost, tied = paths[decoder.state.tokens[0].node]
        assert decoder.state.total == (first + cost) % 2**32
        for lag in (0, 3):
            passed = {[0, *(label for label, at in labels if at <= step - lag)][-1] for labels in tied}
            assert lib.em_decoder_label(decoder.graph, decoder.state, lag) in passed


def test_a_path_that_finds_no_mark_is_dropped_rather_than_mislabelled():
    decoder = Decoder(packed([(0, NO_LOOP)], [(0, 0, 0, 7)], Beam(10, 4, 3)))
    for _ in range(4):
        decoder.step([0] * COLUMNS)
    assert decoder.paths() == {0: (0, ((7, 1), (7, 2), (7, 3)))}
    decoder.step([0] * COLUMNS)
    assert decoder.paths() == {}


def test_the_ceiling_can_drop_every_path_and_entering_starts_again():
    decoder = Decoder(packed([(0, 0)], [], WIDE))
    decoder.step([9] * COLUMNS, ceiling=8)
    assert decoder.paths() == {}
    lib.em_decoder_enter(decoder.state, 2, 5)
    decoder.step([6] * COLUMNS, ceiling=8)
    assert decoder.paths() == {0: (8, ((5, 1),))}


def test_a_damaged_graph_is_refused_or_searched_within_its_memory():
    rng = np.random.default_rng(0)
    data = packed(*random_graph(rng), Beam(50000, 6, 20))
    outcomes = set()
    for position in range(len(data)):
        damaged = bytearray(data)
        damaged[position] ^= 1 << int(rng.integers(8))
        outcomes.add(loads := load(bytes(damaged)) is not None)
        if loads:
            decoder = Decoder(bytes(damaged))
            for row in random_rows(rng, 3):
                decoder.step(row)
    assert outcomes == {True, False}
    assert not any(load(data[:length]) for length in range(0, len(data), 4))


def test_a_cycle_of_junctions_does_not_load():
    data = bytearray(packed([None, None, (0, 0)], [(0, 1, 0, 0), (1, 2, 0, 0)], WIDE))
    assert load(bytes(data))
    data[-8] = 0
    assert not load(bytes(data))


def test_too_long_a_chain_of_junctions_is_refused():
    assert load(packed([None] * 32, [(n, n + 1, 0, 0) for n in range(31)], WIDE))
    with pytest.raises(EarmarkError, match="silent steps"):
        packed([None] * 33, [(n, n + 1, 0, 0) for n in range(32)], WIDE)


def caller(shared):
    """Three sites use a part with two exits, as calls or as copies. The last may leave by one exit only."""
    builder = GraphBuilder()
    start, ends = builder.junction(), [builder.node(column, 0) for column in range(6)]

    def part():
        entry, first, second = builder.junction(), builder.node(6, 30), builder.node(7, 50)
        builder.arc(entry, first, 0, 1)
        builder.arc(first, second, 0, 2)
        return entry, [first, second]

    if shared:
        entry, exits = part()
        for number, node in enumerate(exits, 1):
            builder.link(node, 0, number, 0)
    for site in range(3):
        builder.arc(start, before := builder.node(8 + site, 10), 0, 3 + site)
        if not shared:
            entry, exits = part()
            builder.arc(before, entry)
        for way in range(1 if site == 2 else 2):
            if shared:
                builder.link(before, entry, way + 1, ends[2 * site + way])
            else:
                builder.arc(exits[way], ends[2 * site + way])
    return builder.pack(start, WIDE), ends


@pytest.mark.parametrize("seed", range(3))
def test_a_shared_part_is_searched_as_its_copies_would_be(seed):
    (calls, ends), (copies, _) = caller(shared=True), caller(shared=False)
    decoders = Decoder(calls), Decoder(copies)
    for row in random_rows(np.random.default_rng(seed), 8):
        for decoder in decoders:
            decoder.step(row)
        called, copied = ({n: path for n, path in d.paths().items() if n in ends} for d in decoders)
        assert called == copied
    assert set(called) == set(ends[:5])


@pytest.mark.parametrize("seed", range(20))
def test_a_path_knows_its_misfit_and_its_lead_over_another_meaning(seed):
    """Four words of two nodes each, twice over. Labels 1 and 2 mean the same."""
    rng, builder = np.random.default_rng(seed), GraphBuilder()
    junctions, tail = [builder.junction() for _ in range(3)], builder.node(0, 0)
    builder.arc(junctions[2], tail)
    columns = rng.integers(COLUMNS, size=(2, 4, 2))
    for place, word in np.ndindex(2, 4):
        first, second = (builder.node(int(column), 0) for column in columns[place, word])
        builder.arc(junctions[place], first)
        builder.arc(first, second)
        builder.arc(second, junctions[place + 1], 0, 1 + word + 4 * place)
    meanings, rows = [0, 1, 1, 2, 3, 0, 10, 20, 30], rng.integers(200, size=(7, COLUMNS))
    decoder = Decoder(builder.pack(0, WIDE))
    decoder.graph.senses = senses = ffi.new("em_sense[]", [(m, label) for label, m in enumerate(meanings)])
    lib.em_decoder_enter(decoder.state, 0, 99)
    misfits = rng.integers(-500, 500, size=rows.shape)
    for row, own in zip(rows, misfits, strict=True):
        decoder.step(row, misfits=own.tolist())
    paths = []
    for words, ends in product(np.ndindex(4, 4), combinations(range(1, len(rows)), 4)):
        passed = np.repeat([*columns[0, words[0]], *columns[1, words[1]], 0], np.diff([0, *ends, len(rows)]))
        costs = rows[np.arange(len(rows)), passed]
        meaning = senses[1 + words[0]].meaning + senses[5 + words[1]].meaning
        paths.append((costs.sum(), meaning, misfits[np.arange(len(rows)), passed].sum() % 2**24))
    least, meaning, _ = min(paths)
    (token,) = (token for token in decoder.state.tokens[0 : decoder.state.count] if token.node == tail)
    assert token.lead == min(min(cost for cost, other, _ in paths if other != meaning) - least, 255)
    assert token.misfit in {misfit for cost, _, misfit in paths if cost == least}
