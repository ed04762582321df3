"""Kaldi's ways of giving options: `--config FILE`, and switches written as `--name=true` or `--name false`."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import numbered_lines

_LINE = re.compile(r"(?:--)?([A-Za-z][\w-]*)(?:(?:\s*=\s*|\s+)(.*))?")
_TRUTH = {"true": True, "false": False}


def expand(arguments: Sequence[str], options: Collection[str], switches: Collection[str]) -> list[str]:
    """A command's arguments as typer takes them. The command line wins over a file, wherever --config stands."""
    from_files: list[tuple[str, str | None]] = []
    typed: list[tuple[str, str | None]] = []
    others, words = [], list(arguments)
    while words and words[0] != "--":
        name, equals, value = (word := words.pop(0)).partition("=")
        name = name.replace("_", "-")
        if name not in options and name != "--config":
            others.append(word)
            continue
        follows = not equals and words and (name not in switches or words[0].lower() in _TRUTH)
        given = words.pop(0) if follows else value if equals else None
        if given is None and name not in switches:
            raise InputError(f"{name} needs a value.")
        if name == "--config":
            from_files += _read_config(Path(given or ""), options)
        else:
            typed.append((name, given))
    overruled = {name for name, _ in typed}
    expanded = []
    for name, given in [*(pair for pair in from_files if pair[0] not in overruled), *typed]:
        if name not in switches:
            expanded.append(f"{name}={given or ''}")
        elif (is_on := _TRUTH.get((given or "true").lower())) is None:
            raise InputError(f"{name} is {given!r}. Give true or false.")
        elif is_on:
            expanded.append(name)
    return [*expanded, *others, *words]


def _read_config(path: Path, options: Collection[str]) -> Iterator[tuple[str, str | None]]:
    """Lines of `--name=value`, as Kaldi's binaries take, or `name=value`, as its scripts do. Nothing is run."""
    for number, line in numbered_lines(path):
        if not (line := re.sub(r"(^|\s)#.*", "", line).strip()):
            continue
        match = _LINE.fullmatch(line)
        name = f"--{match[1].lower().replace('_', '-')}" if match else line
        if not match or name not in options:
            raise InputError(f"{path}:{number}: {name} is not an option of this command. Write --name=value lines.")
        value = match[2]
        try:
            yield name, " ".join(shlex.split(value)) if value and value[0] in "'\"" else value
        except ValueError:
            raise InputError(f"{path}:{number}: a quote is not closed. Close it.") from None
