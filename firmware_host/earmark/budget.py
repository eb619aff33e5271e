"""The memory budget, which covers the spotter's block and the host's audio ring."""

KB = 1024
DEFAULT_BUDGET_KB = 64
MAX_BUDGET_KB = 16_384
MIN_RING_BYTES = 4 * KB
