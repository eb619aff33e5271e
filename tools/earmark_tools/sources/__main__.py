"""Lays out the corpora that the shipped networks learn from."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from earmark.cli.main import guarded
from earmark_tools.corpus.layouts import COMMON_VOICE_TABLE
from earmark_tools.corpus.recording import AUDIO_SUFFIXES, walk
from earmark_tools.sources import repositories
from earmark_tools.sources.clips import Clip, write_table
from earmark_tools.stages import make_folder, progress

PARTS = ("base", "lone-words", *repositories.TRANSCRIBED, "whisper", "synthetic")


def _copied(
    clips: Iterable[tuple[Clip, bytes]], folder: Path, wanted: Callable[[str], bool]
) -> Iterator[Clip]:
    for clip, audio in clips:
        if wanted(Path(clip.name).stem):
            (folder / clip.name).write_bytes(audio)
            yield clip


def _labelled(clones: Path, folder: Path, wanted: Callable[[str], bool]) -> Iterator[Clip]:
    from earmark_tools.sources.labelling import labelled

    def files(scratch: Path) -> Iterator[Path]:
        for path, audio in progress(repositories.unlabelled_english(clones), "labelling", "clip"):
            if wanted(path.stem):
                (file := scratch / path.name).write_bytes(audio)
                yield file
                file.unlink()

    with TemporaryDirectory() as scratch:
        yield from labelled(files(Path(scratch)), folder)


def restore(train: Path, originals: Iterable[tuple[PurePosixPath, bytes]], corpus: Path) -> None:
    """Copies `train`, with each recording's original in its place where there is one."""
    copies = {file: corpus / file.relative_to(train) for _, _, files in walk(train) for file in files}
    recordings = {file.stem: file for file in copies if file.suffix in AUDIO_SUFFIXES}
    renamed = {}
    for path, audio in originals:
        if path.suffix in AUDIO_SUFFIXES and (file := recordings.pop(path.stem, None)):
            (make_folder(copies.pop(file).parent) / path.name).write_bytes(audio)
            renamed[file.name] = path.name
    for file, copy in copies.items():
        content = file.read_bytes()
        if file.name == COMMON_VOICE_TABLE:
            content = "\t".join(renamed.get(cell, cell) for cell in content.decode().split("\t")).encode()
        (make_folder(copy.parent) / copy.name).write_bytes(content)


def lay_out(part: str, clones: Path, base: Path, output: Path) -> None:
    """A clip whose name is anywhere in `base` joins no other part: it is there, or is for evaluation."""
    files = [file for _, _, listed in walk(base) for file in listed]
    corpus, taken = output / part, {file.stem for file in files}
    if part == "base":
        restore(base / "train", progress(repositories.originals(clones), part, "clip"), corpus)
    elif part == "lone-words":
        taken = {f"{file.parent.name}/{file.stem}" for file in files}
        for path, audio in repositories.lone_words(clones):
            if f"{path.parent.name}/{path.stem}" not in taken:
                (make_folder(corpus / path.parent) / path.name).write_bytes(audio)
    elif not (corpus / COMMON_VOICE_TABLE).exists():
        folder = make_folder(corpus / "clips")
        if part == "synthetic":
            from earmark_tools.sources.synthesis import synthesised

            clips = synthesised(clones / "kokoro-js/voices", folder)
        elif part == "whisper":
            clips = _labelled(clones, folder, lambda name: name not in taken)
        else:
            clips = _copied(repositories.TRANSCRIBED[part](clones), folder, lambda name: name not in taken)
        write_table(corpus, progress(clips, part, "clip"))


def main() -> int:
    parser = argparse.ArgumentParser("python -m earmark_tools.sources", description=__doc__)
    parser.add_argument("clones", type=Path, help="holds each repository as OWNER+NAME, and kokoro-js")
    parser.add_argument("base", type=Path, help="the base recordings, with train/ and eval/")
    parser.add_argument("output", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    for part in args.only:
        lay_out(part, args.clones, args.base, args.output)
    return 0


if __name__ == "__main__":
    raise SystemExit(guarded(main))
