"""Builds the search graphs that edge/src/graph/graph.h reads."""

from array import array
from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from struct import Struct

import numpy as np

from earmark.errors import EarmarkError
from earmark.runtime.container import fields

JUNCTION = 0xFFE0
RANKS = 32
NO_LOOP, RETURN = 0xFFFF, 0xFFFE
MAX_NODES = 1_000_000
NODE = np.dtype([("first_arc", "<u4"), ("column", "<u2"), ("loop_cost", "<u2")])
ARC = np.dtype([("target", "<u4"), ("cost", "<i2"), ("label", "<u2")])
NODE_BYTES, ARC_BYTES = Struct("<4xHH"), Struct("<IhH")


class GraphTooLargeError(EarmarkError):
    pass


@dataclass(frozen=True)
class Beam:
    """The bounds of a search. They alone set its memory: about 44 bytes a token and 12 a mark."""

    width: int  # a path this much dearer than the best is dropped
    max_tokens: int
    max_marks: int  # labels remembered, over all paths
    horizon: int = 2**31 - 1  # steps after which a path's earlier labels may be forgotten


class GraphBuilder:
    """Collects nodes and arcs. Costs are integers, in the unit of the emission costs."""

    def __init__(self) -> None:
        self._nodes, self._arcs = bytearray(), bytearray()
        self._sources = array("I")  # of the arcs
        self._calls: defaultdict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        self._exits: list[tuple[int, int]] = []

    def __len__(self) -> int:
        return len(self._nodes) // NODE_BYTES.size

    def node(self, column: int, loop_cost: int = NO_LOOP) -> int:
        """Add a node that takes one step at the cost of `column`, and more at `loop_cost` extra each."""
        if (number := len(self)) == MAX_NODES:
            raise GraphTooLargeError(
                f"the search graph is too large: it passes {MAX_NODES:,} nodes of phones"
            )
        self._nodes += NODE_BYTES.pack(column, loop_cost)
        return number

    def junction(self) -> int:
        """Add a node that takes no time. Junctions alone may form no cycle."""
        return self.node(JUNCTION)

    def arc(self, source: int, target: int, cost: int = 0, label: int = 0) -> None:
        """Add an arc. A label other than 0 is remembered by each path that takes it."""
        self._sources.append(source)
        self._arcs += ARC_BYTES.pack(target, cost, label)

    def link(self, source: int, entry: int, exit_number: int, target: int) -> None:
        """Add a way through the shared part at `entry`, for paths that leave it by that exit.

        With an entry of 0, `source` is itself in a part, and leaves it. A part may call no other.
        """
        if entry:
            self._calls[source, entry][exit_number] = target
        else:
            self._exits.append((source, exit_number))

    def _add_links(self) -> None:
        """Each exit is one junction, whose arc number n - 1 is the way on for paths from call site n."""
        if not self._exits:
            return
        nowhere = self.junction()
        returns = {number: self.node(JUNCTION, RETURN) for number in sorted({n for _, n in self._exits})}
        for source, number in self._exits:
            self.arc(source, returns[number])
        sites: dict[tuple[int, ...], int] = {}
        node_bits = len(self).bit_length()
        for (source, entry), targets in self._calls.items():
            site = sites.setdefault(tuple(targets.get(number, nowhere) for number in returns), len(sites) + 1)
            if site >> 32 - node_bits or site * len(returns) > MAX_NODES:
                raise GraphTooLargeError(
                    f"the search graph is too large: lists are used in over {site - 1:,} ways"
                )
            self.arc(source, site << node_bits | entry)
        for targets_by_exit in sites:
            for junction, target in zip(returns.values(), targets_by_exit, strict=True):
                self.arc(junction, target)
        self._calls.clear()
        self._exits.clear()

    def pack(self, start: int, beam: Beam) -> bytes:
        """The bytes that `em_graph_load` takes: a section, or part of one."""
        self._add_links()
        nodes = np.frombuffer(self._nodes + NODE_BYTES.pack(0, 0), NODE)
        arcs, sources = np.frombuffer(self._arcs, ARC), np.asarray(self._sources)
        targets = arcs["target"] & (1 << len(self).bit_length()) - 1
        is_junction = nodes["column"] == JUNCTION
        silent = is_junction[sources] & is_junction[targets]
        ranks = _ranks(sources[silent].tolist(), targets[silent].tolist())
        nodes["column"][list(ranks)] = [JUNCTION + rank for rank in ranks.values()]
        nodes["first_arc"][1:] = np.bincount(sources, minlength=len(self)).cumsum()
        bounds = beam.max_tokens, beam.max_marks, beam.width, beam.horizon
        return fields(*bounds, len(self), start, len(arcs), nodes, arcs[np.argsort(sources, kind="stable")])


def _ranks(sources: list[int], targets: list[int]) -> dict[int, int]:
    """From the arcs between junctions, the length of the longest chain of them that leads to each."""
    before = defaultdict(list)
    for source, target in zip(sources, targets, strict=True):
        before[target].append(source)
    ranks: dict[int, int] = {}
    for junction in TopologicalSorter(before).static_order():
        ranks[junction] = max((ranks[source] + 1 for source in before[junction]), default=0)
        if ranks[junction] == RANKS:
            raise EarmarkError(f"the graph has more than {RANKS} silent steps in a row")
    return ranks
