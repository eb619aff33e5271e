"""Reads the YAML config file. Every mistake is reported with its line."""

import os
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from earmark.audio.channels import MAX_CHANNEL
from earmark.audio.echo import speex
from earmark.budget import MAX_BUDGET_KB
from earmark.files.text import read_text
from earmark.files.yaml import Setting, read_yaml
from earmark.files.yamlslips import phrases, with_spaces
from earmark.runtime.model import SHIPPED, load_model
from earmark.service.commandsfile import read_commands, read_sounds
from earmark.service.config import (
    Config,
    HandOver,
    Mqtt,
    Recordings,
    Rule,
    search_path,
)
from earmark.service.mqtt import tls_context
from earmark.service.readers import Readers, as_it_is, number, read_program, read_section
from earmark.words import Keyword, language_of, parse_keyword, phrase_key
from earmark.words.keyword import MAX_SETTINGS, parse_phones

MAX_CHARACTERS = 200_000
MAX_RULES = 1_000
MAX_PASSWORD_CHARACTERS = 4_096
LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1", re.IGNORECASE)


def read_config(path: str | os.PathLike[str]) -> Config:
    root = Setting(read_yaml(path, MAX_CHARACTERS), Path(path))
    values, places = read_section(
        root,
        {
            "keywords": partial(phrases, limit=MAX_RULES),
            "commands": as_it_is,
            "sounds": as_it_is,
            "language": _language,
            "model": _model,
            "fa_per_hour": _strictness,
            "anywhere": Setting.flag,
            "device": Setting.text,
            "channel": _channel,
            "reference_channel": _channel,
            "reference_device": Setting.text,
            "budget_kb": number(1, MAX_BUDGET_KB),
            "run": read_program,
            "run_seconds": number(0.1, 3600),
            "hand_over": _hand_over,
            "mqtt": _mqtt,
            "recordings": _recordings,
        },
    )
    language = values.pop("language", None)
    rules = _rules(values.pop("keywords", []), language, has_grammar="commands" in values)
    if "commands" in values:
        values["commands"] = read_commands(
            places["commands"], language, is_woken=any(rule.wake for rule in rules)
        )
    elif not rules:
        raise root.error("nothing to listen for: give keywords or commands")
    if "sounds" in values:
        values["sounds"] = read_sounds(places["sounds"], language)
    config = Config(rules, file=Path(path), **values)
    if config.all_sounds and not shutil.which(config.sounds.player[0], path=search_path()):
        raise places.get("sounds", places.get("commands", root)).error(
            "sounds need aplay: sudo apt install alsa-utils, or give a 'player' under 'sounds'"
        )
    if reference := places.get("reference_device") or places.get("reference_channel"):
        with reference.blamed():
            if config.wiring.has_reference:
                speex.library()
    return config


_strictness = number(1e-6, 1e6)
_channel = partial(Setting.whole, low=0, high=MAX_CHANNEL)


def _matching(pattern: str, expected: str) -> Callable[[Setting], str]:
    def read(setting: Setting) -> str:
        if not (re.fullmatch(pattern, setting.text()) and setting.text().isprintable()):
            raise setting.error(f"expected {expected}")
        return setting.text()

    return read


def _each(parse: Callable[[str], Any]) -> Callable[[Setting], list[Any]]:
    def read(setting: Setting) -> list[Any]:
        texts = [item.text() for item in phrases(setting, MAX_SETTINGS)]
        with setting.blamed():
            return [parse(text) for text in texts]

    return read


def _model(setting: Setting) -> str | Path:
    name = setting.text().lower()
    model = name if name in SHIPPED else setting.path()
    with setting.blamed():
        load_model(model)
    return model


def _language(setting: Setting) -> str:
    code = setting.text().strip()
    with setting.blamed():
        language_of(code)
    return code


def _rules(items: list[Setting], language: str | None, has_grammar: bool) -> tuple[Rule, ...]:
    rules: dict[tuple[str, ...], Rule] = {}
    for item in items:
        rule = _rule(item, language)
        first = rules.setdefault(phrase_key(rule.keyword.text, rule.keyword.language), rule)
        if first is not rule:
            raise item.error(f"{rule.keyword.text!r} is listed twice")
        if rule.wake and not has_grammar:
            raise item.error("'wake' opens commands, and there is no 'commands' section")
    return tuple(rules.values())


def _rule(item: Setting, language: str | None) -> Rule:
    readers: Readers = {
        "word": Setting.text,
        "phones": _each(parse_phones),
        "say": _each(str),
        "not": _each(str),
        "language": _language,
        "like": lambda setting: [item.path() for item in setting.items(MAX_SETTINGS)],
        "fa_per_hour": _strictness,
        "run": read_program,
        "hand_over": read_program,
        "wake": Setting.flag,
        "live": Setting.flag,
    }
    item = with_spaces(item, "word", readers)
    line = item.text() if item.is_text else item.unquoted_line()
    if line and (item.is_text or ";" in line.partition(":")[0]):
        return Rule(parse_keyword(line, item.origin, language, item.file.parent))
    values, places = read_section(item, readers, required="word")
    keyword = Keyword(
        values.pop("word").strip(),
        tuple(values.pop("phones", [])),
        values.pop("fa_per_hour", None),
        tuple(values.pop("not", [])),
        tuple(values.pop("say", [])),
        values.pop("language", language),
        tuple(values.pop("like", [])),
        origin=places["word"].origin,
    )
    if ";" in keyword.text:
        raise places["word"].error("it has a semicolon: give each setting a line of its own")
    return Rule(keyword, **values)


def _hand_over(section: Setting) -> HandOver:
    readers = {
        "wait_seconds": number(0.5, 60),
        "pause_seconds": number(0.3, 60),
        "max_seconds": number(1, 600),
        "run_seconds": number(0.1, 3600),
    }
    return HandOver(**read_section(section, readers)[0])


def _recordings(section: Setting) -> Recordings:
    readers: Readers = {"folder": Setting.path, "max_mb": number(1, 2000), "near_margin": number(0, 100)}
    values, places = read_section(section, readers, required="folder")
    if os.path.exists(values["folder"]) and not os.path.isdir(values["folder"]):
        raise places["folder"].error("it is a file")
    return Recordings(**values)


def _password_file(setting: Setting) -> str:
    path = setting.path()
    with setting.blamed():
        return read_text(path, MAX_PASSWORD_CHARACTERS).strip("\n")


def _mqtt(section: Setting) -> Mqtt:
    topic = _matching(r"(?!.{201})[^/+#$]+(/[^/+#]+)*", "a topic with no + or #, and no / at either end")
    values, places = read_section(
        section,
        {
            "host": _matching(
                r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*(%\w+)?",
                "a name or an address alone; 'port', 'username' and 'tls' have lines of their own",
            ),
            "port": partial(Setting.whole, low=1, high=65535),
            "username": _matching(r".{1,1000}", "one line"),
            "password": _matching(rf".{{1,{MAX_PASSWORD_CHARACTERS}}}", "one line"),
            "password_file": _password_file,
            "tls": Setting.flag,
            "ca_file": Setting.path,
            "cert_file": Setting.path,
            "key_file": Setting.path,
            "topic": topic,
            "id": _matching(r"[A-Za-z0-9_-]{1,64}", "only letters from a to z, digits, - and _"),
            "name": Setting.text,
            "discovery": Setting.flag,
            "discovery_prefix": topic,
            "late_seconds": number(0.5, 600),
        },
        required="host",
    )
    if "password_file" in values:
        if "password" in values:
            raise places["password"].error("give this or 'password_file', not both")
        values["password"] = values.pop("password_file")
    if "password" in values and "username" not in values:
        raise section.error("a password needs a 'username'")
    if "key_file" in values and "cert_file" not in values:
        raise places["key_file"].error("it needs a 'cert_file'")
    has_certificates = "ca_file" in values or "cert_file" in values
    if has_certificates or values.get("port") == 8883:
        values.setdefault("tls", True)
    if has_certificates and not values["tls"]:
        raise places["tls"].error("it is off, but certificates are given")
    if "password" in values and "tls" not in values and not LOOPBACK.fullmatch(values["host"]):
        raise section.error("say 'tls: true', or 'tls: false' to let the password cross the network in clear")
    if not values.get("tls"):
        return Mqtt(**values)
    values.setdefault("port", 8883)
    mqtt = Mqtt(**values)
    with section.blamed():
        tls_context(mqtt)
    return mqtt
