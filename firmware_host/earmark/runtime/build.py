"""Describes the cffi extension, `earmark.runtime._native`, to setuptools.

Python sees two headers, between their comments `cffi: begin` and `cffi: end`, and a few constants of the
tables' formats. No flag names a processor: the sources choose their kernels from the compiler's own
macros, so a 32-bit system on a 64-bit kernel gets a 32-bit build.
"""

import re
from pathlib import Path

from cffi import FFI

FOLDERS = (Path("edge/include"), Path("edge/src"), Path("edge/tools"))
INTERFACE = (Path("edge/include/earmark.h"), Path("edge/tools/tools.h"))
CONSTANTS = {
    "base/rows.h": "EM_DB EM_HOP EM_NAT EM_SILENCE",
    "commands/misfit.h": "EM_MISFIT_NAT EM_MISFIT_UNITS",
    "commands/pools.h": "EM_POOLS",
    "keywords/2_segment.h": "EM_MAX_LENGTH EM_MAX_SPAN EM_ONE EM_WEIGHT_ONE",
    "keywords/6_trigger.h": "EM_DELAY_AND_HOLD_MS EM_FILLER EM_MAX_LEAD EM_MAX_RIVALS",
}

builder = FFI()
for header in INTERFACE:
    builder.cdef(re.split(r"/\* cffi: \w+ \*/", header.read_text(encoding="utf-8"))[1])
builder.cdef("".join(f"#define {name} ...\n" for names in CONSTANTS.values() for name in names.split()))
builder.set_source(
    "earmark.runtime._native",
    "".join(f'#include "{name}"\n' for name in ("tools.h", *CONSTANTS)),
    sources=sorted(str(path) for folder in FOLDERS for path in folder.rglob("*.c")),
    depends=sorted(str(path) for folder in FOLDERS for path in folder.rglob("*.h")),
    include_dirs=list(map(str, FOLDERS)),
    extra_compile_args=["-std=c99", "-O3", "-g0", "-fvisibility=hidden", "-fno-wrapv"],
)
