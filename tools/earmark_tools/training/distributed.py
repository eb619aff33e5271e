"""The processes that train together under `torchrun`. Without it, the world is this process alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

T = TypeVar("T")
PATIENCE = timedelta(days=2)  # the others wait while one process aligns a large corpus, or calibrates


@dataclass(frozen=True)
class World:
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    @property
    def device(self) -> torch.device:
        return torch.device("cuda", self.local_rank) if torch.cuda.is_available() else torch.device("cpu")

    def fast_arithmetic(self) -> torch.autocast:
        """bfloat16 where the processor has it, which makes the matrix products about four times as fast."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return torch.autocast(self.device.type, torch.bfloat16 if native else None, enabled=native)

    def broadcast(self, make: Callable[[], T]) -> T:
        """What the main process makes."""
        box: list[Any] = [make() if self.is_main else None]
        if self.size > 1:
            dist.broadcast_object_list(box, device=torch.device("cpu"))
        return box[0]

    def in_turn(self, fill_cache: Callable[[], T]) -> T:
        """Calls it in the main process, then once on each other host, then in the rest, who find it cached.

        So the hosts may share a work folder or each have their own.
        """
        mine = 0 if self.is_main else 1 if self.local_rank == 0 else 2
        for turn in range(3):
            if turn == mine:
                result = fill_cache()
            self.barrier()
        return result

    def add_up(self, tensors: list[torch.Tensor]) -> None:
        """Leaves in each its sum over the processes. One message is far quicker than one for each."""
        if self.size > 1:
            dist.all_reduce(joined := torch.cat([tensor.flatten() for tensor in tensors]))
            for tensor, total in zip(tensors, joined.split([each.numel() for each in tensors]), strict=True):
                tensor.copy_(total.view_as(tensor))

    def barrier(self) -> None:
        if self.size > 1:
            dist.all_reduce(torch.zeros(1))


@contextmanager
def process_group() -> Iterator[World]:
    if not dist.is_torchelastic_launched():
        yield World()
        return
    world = World(
        *(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"))
    )
    if world.device.type == "cuda":
        torch.cuda.set_device(world.device)
    dist.init_process_group("cpu:gloo,cuda:nccl" if world.device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield world
        world.barrier()  # torchrun kills the processes that outlast the first to end by five minutes
    finally:
        dist.destroy_process_group()
