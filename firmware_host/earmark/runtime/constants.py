"""The units and limits of the tables, from the headers that define them."""

from earmark.runtime._native import lib

NAT: int = lib.EM_NAT  # a cost of one nat
SILENCE_INDEX: int = lib.EM_SILENCE
MAX_LENGTH: int = lib.EM_MAX_LENGTH  # phones and gaps in a keyword
MAX_SENTENCE_LABELS: int = lib.EARMARK_MAX_LABELS  # along one sentence of a grammar
DB: int = lib.EM_DB  # a level of one decibel
SCORE_ONE: int = lib.EARMARK_SCORE_ONE
MAX_RIVALS: int = lib.EM_MAX_RIVALS  # of one pronunciation
FEATURE_ONE: int = lib.EM_ONE
WEIGHT_ONE: int = lib.EM_WEIGHT_ONE
# As edge/src/keywords/4_decide.h lists and explains them.
FEATURES = (
    "presence", "log_presence", "duration", "log_duration", "weakest_phone", "doubt", "steadiness", "rate",
    "pause", "sequence", "crowding", "silent", "prominence",
)  # fmt: skip
POOLS: int = lib.EM_POOLS
MISFIT_NAT: int = lib.EM_MISFIT_NAT
MISFIT_UNITS: int = lib.EM_MISFIT_UNITS
