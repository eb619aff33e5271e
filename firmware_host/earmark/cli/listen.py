"""Listen to a microphone, and act on what is heard.

With keywords and a grammar, each keyword is a wake word that opens the commands for a few seconds.
A grammar alone is always open.
"""

import argparse
import json
import logging
import os
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from earmark import Event
from earmark.audio.files import read_blocks
from earmark.audio.sources import Capture, Replay
from earmark.budget import DEFAULT_BUDGET_KB, KB, MAX_BUDGET_KB
from earmark.cli.messages import print_event, printable, tell
from earmark.cli.options import add_spotting_options, keywords_from, positive_number
from earmark.cli.wiring import add_device_options, wiring_from
from earmark.errors import EarmarkError
from earmark.grammar import read_grammar
from earmark.service import Config, Rule, Service, read_config
from earmark.service.config import (
    QUESTION_EVENTS,
    WINDOW_EVENTS,
    Commands,
    shell,
)
from earmark.service.events import as_message
from earmark.service.listener import fitted_spotter

WITH_CONFIG = ("config", "json", "check", "input", "socket")


class StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            tell(record.getMessage())


STDERR_HANDLER = StderrHandler()


def configure(parser: argparse.ArgumentParser) -> None:
    add_spotting_options(parser)
    add_device_options(parser)
    parser.add_argument(
        "--budget-kb",
        type=positive_number,
        default=DEFAULT_BUDGET_KB,
        metavar="N",
        help=f"memory for the spotter and its audio ring (default {DEFAULT_BUDGET_KB})",
    )
    parser.add_argument(
        "--run",
        metavar="COMMAND",
        help="a shell line to run on each event, which is in $EARMARK_KEYWORD etc.",
    )
    parser.add_argument("--config", metavar="FILE", help="a YAML file to use in place of the options above")
    parser.add_argument("--check", action="store_true", help="check the settings, print the memory, and stop")
    parser.add_argument("--input", metavar="FILE|-", help="hear a file or a pipe in place of a microphone")
    parser.add_argument("--socket", type=Path, metavar="PATH", help="where to put the control socket")
    parser.set_defaults(defaults=vars(parser.parse_args([])))


def run(args: argparse.Namespace) -> int:
    log = logging.getLogger("earmark")
    log.setLevel(logging.INFO)
    log.addHandler(STDERR_HANDLER)
    config = _config_from_file(args) if args.config else _config_from_options(args)
    if args.check:
        spotter, ring_bytes = fitted_spotter(config)
        print(
            f"ok: the spotter takes {spotter.memory_bytes / KB:.1f} kB of {config.budget_kb:g}, "
            f"and the audio ring the other {ring_bytes / KB:.1f}"
        )
        return 0
    source = (
        Capture(patient=bool(args.config))
        if args.input is None
        else Replay(read_blocks(args.input, config.channel, config.reference_channel))
    )
    show = partial(_show, as_json=args.json, file=args.input)
    service = Service(config, source, show, args.socket, keeps_mute=not os.path.isfile(args.input or ""))
    terminals = list(filter(os.isatty, range(3)))

    def stop(*_: object) -> None:
        was_listening = not service.is_stopping
        service.stop()
        if was_listening and not source.is_live:  # a pipe may keep the loop waiting for ever
            sys.exit()

    def hang_up(*_: object) -> None:
        """SIGHUP asks for a reload, but it also comes when the terminal closes."""
        if all(map(os.isatty, terminals)):
            threading.Thread(target=_reload, args=(service,)).start()
        else:
            stop()

    handlers = {signal.SIGTERM: stop} | ({signal.SIGHUP: hang_up} if args.config else {})
    with ExitStack() as stack:
        for number, handler in handlers.items():
            stack.callback(signal.signal, number, signal.signal(number, handler))
        service.run()
    return 0


def _config_from_file(args: argparse.Namespace) -> Config:
    for name, default in args.defaults.items():
        # By identity, to catch an option that is given with its default value.
        if name not in WITH_CONFIG and getattr(args, name) is not default:
            raise EarmarkError(f"--{name.replace('_', '-')} cannot go with --config: set it in {args.config}")
    return read_config(args.config)


def _config_from_options(args: argparse.Namespace) -> Config:
    if args.budget_kb > MAX_BUDGET_KB:
        raise EarmarkError(f"--budget-kb is at most {MAX_BUDGET_KB}")
    return Config(
        tuple(Rule(keyword, wake=bool(args.grammar)) for keyword in keywords_from(args)),
        Commands(read_grammar(args.grammar, language=args.language)) if args.grammar else None,
        model=args.model,
        fa_per_hour=args.fa_per_hour,
        anywhere=args.anywhere,
        **asdict(wiring_from(args)),
        budget_kb=args.budget_kb,
        run=shell(args.run) if args.run else (),
    )


def _show(event: Event, as_json: bool, file: str | None) -> None:
    if as_json:
        print(json.dumps({"file": file or "microphone"} | as_message(event)), flush=True)
    elif event.kind in WINDOW_EVENTS + QUESTION_EVENTS:
        print(printable(f"{event.start:.2f}-{event.end:.2f} s  ({event.kind.replace('_', ' ')})"), flush=True)
    else:
        print_event(event, as_json=False)


def _reload(service: Service) -> None:
    with suppress(EarmarkError):  # the service has logged it
        service.reload()
