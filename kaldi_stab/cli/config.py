"""Kaldi's ways of giving options: `--config FILE`, and switches written as `--name=true` or `--name false`."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.options import read_config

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
    for name, value, where in read_config(path):
        if f"--{name}" not in options:
            raise InputError(f"{where}: --{name} is not an option of this command. Write --name=value lines.")
        yield f"--{name}", value
