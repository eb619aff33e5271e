"""The tools that run as `python -m`."""

import runpy
import sys

import pytest


@pytest.mark.parametrize(
    ("tool", "options"),
    [("paper.ablation", ["--work", "w"]), ("decision.audit", []), ("lexicon.common", ["-o", "a.tsv"])],
)
def test_a_folder_with_no_corpus_gets_one_line(tool, options, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [tool, ".", *options])
    monkeypatch.delitem(sys.modules, f"earmark_tools.{tool}", raising=False)  # or runpy warns
    with pytest.raises(SystemExit, match="1"):
        runpy.run_module(f"earmark_tools.{tool}", run_name="__main__")
    (line,) = capsys.readouterr().err.splitlines()
    assert "no corpus" in line
