"""The runtime's folders use only those below them."""

import ctypes
import re
import shutil
import subprocess

import pytest

from earmark.runtime import FEATURES, load_model, memory
from internals import ffi, lib

MAY_USE = {
    "base": "",
    "kernels": "base",
    "signal": "base kernels",
    "graph": "base",
    "scorer/network": "base kernels signal",
    "scorer/classic": "base kernels signal graph",
    "scorer": "base scorer/network scorer/classic",
    "keywords": "base kernels",
    "commands": "base graph",
    "cascade": "base scorer keywords",
    ".": "base scorer keywords commands cascade",
}


def test_no_include_runs_upward(root):
    source = root / "edge/src"
    uses = {
        (str(path.parent.relative_to(source)), folder)
        for path in source.rglob("*.[ch]")
        for folder in re.findall(r'#include "(.+)/', path.read_text())
    }
    assert {user for user, _ in uses} == set(MAY_USE)
    assert [(user, used) for user, used in uses if used not in [user, *MAY_USE[user].split()]] == []


def test_only_the_runtime_package_imports_the_extension(root):
    sources = [*(root / "firmware_host").rglob("*.py"), *(root / "tools").rglob("*.py")]
    users = {path.parent for path in sources if "_native" in path.read_text()}
    assert users == {root / "firmware_host/earmark/runtime"}


def test_python_names_the_features_as_c_does():
    names = ffi.typeof("em_feature").elements
    assert [f"EM_{name.upper()}" for name in FEATURES] == [names[i] for i in range(len(names) - 1)]


def test_firmware_without_classic_and_commands_links_and_refuses_them(root, tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("needs cmake")
    options = ["-DCMAKE_BUILD_TYPE=Debug", "-DBUILD_SHARED_LIBS=ON", "-DEARMARK_WERROR=ON"]
    options += ["-DEARMARK_NO_CLASSIC=ON", "-DEARMARK_NO_COMMANDS=ON"]
    subprocess.run(["cmake", "-S", root / "edge", "-B", tmp_path, *options], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    library = ctypes.CDLL(tmp_path / "libearmark.so")
    assert hasattr(library, "em_network_step")
    assert not any(hasattr(library, f"em_{stage}_load") for stage in ("svm", "graph", "commands"))
    address = ctypes.cast(library.earmark_size, ctypes.c_void_p).value
    earmark_size = ffi.cast("earmark_status (*)(earmark_config *, size_t *)", address)

    def status(model, grammar=b""):
        tables = [memory.table(data) for data in (load_model(model).table, b"", grammar)]
        return earmark_size(ffi.new("earmark_config *", tables), ffi.new("size_t *"))

    assert status("standard") == lib.EARMARK_OK
    assert status("classic") == lib.EARMARK_BAD_MODEL
    assert status("standard", b"any grammar") == lib.EARMARK_BAD_GRAMMAR
