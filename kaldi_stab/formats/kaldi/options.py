"""Kaldi's `--name=value` options, in a config file such as mfcc.conf or on a saved command line such as cmvn_opts."""

import math
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import numbered_lines

_OPTION = re.compile(r"(?:--)?(?P<name>[A-Za-z][\w-]*)(?:(?:\s*=\s*|\s+)(?P<value>.*))?")
_COMMENT = re.compile(r"(^|\s)#.*")
_TRUTH = {"": True, "true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number", str: "a value"}


class Option(NamedTuple):
    name: str  # in lower case, with hyphens for underscores and none in front
    value: str | None  # None where the name stands alone
    where: str  # file:line, for messages


def read_config(path: Path) -> list[Option]:
    """One option a line: `--name=value`, as Kaldi's binaries take, or `name=value`, as its scripts do."""
    options = []
    for number, line in numbered_lines(path):
        if text := _COMMENT.sub("", line).strip():
            options.append(_parse(text, f"{path}:{number}"))
    return options


def read_saved_options(path: Path) -> list[Option]:
    """The words of a file such as cmvn_opts, or none if it does not exist.

    The options of any --config file come first, so that the words overrule them, as they do in Kaldi.
    """
    if not path.is_file():
        return []
    words = [_parse(word, f"{path}:{number}") for number, line in numbered_lines(path) for word in line.split()]
    options = []
    for word in words:
        if word.name != "config":
            continue
        config = Path(word.value or "")
        if not config.is_file():
            raise InputError(
                f"{word.where}: --config names {config}, which does not exist. Run from the recipe's directory."
            )
        options += read_config(config)
    return options + [word for word in words if word.name != "config"]


def apply_options(options: Iterable[Option], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults, overruled by each option in turn. A default's type (bool, int, float or str) is its option's."""
    values = dict(defaults)
    for name, text, where in options:
        if name not in defaults:
            known = ", ".join(f"--{name}" for name in defaults)
            raise InputError(f"{where}: cannot apply --{name}. Keep to {known}.")
        kind = type(defaults[name])
        try:
            # For Kaldi's binaries a comment needs no space before it.
            values[name] = _convert((text or "").partition("#")[0], kind)
        except (KeyError, ValueError):
            raise InputError(f"{where}: --{name} is {(text or '')[:60]!r}. Give {_EXPECTED[kind]}.") from None
    return values


def _parse(text: str, where: str) -> Option:
    match = _OPTION.fullmatch(text)
    if not match:
        raise InputError(f"{where}: {text[:60]!r} is not an option. Write --name=value.")
    value = match["value"]
    if value and value[0] in "'\"":
        try:
            value = " ".join(shlex.split(value))
        except ValueError:
            raise InputError(f"{where}: a quote is not closed. Close it.") from None
    return Option(match["name"].lower().replace("_", "-"), value, where)


def _convert(text: str, kind: type) -> object:
    if kind is bool:
        return _TRUTH[text.lower()]
    value = kind(text)
    if kind is float and not math.isfinite(value):
        raise ValueError(text)
    return value
