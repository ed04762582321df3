"""results.json: what a command found, and how to repeat it."""

import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kaldi_stab import __version__
from kaldi_stab.jobs.shell import escaped

FORMAT_VERSION = 1


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _argument(path: object) -> str:
    """A path that begins with a hyphen would be taken for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def _quoted(word: str) -> str:
    """A tab, a newline or a byte that is not UTF-8 would not survive being copied from the page."""
    return shlex.quote(word) if word.isprintable() else escaped(word)


def make_record(command: str, inputs: Mapping[str, object], options: Mapping[str, object]) -> dict[str, Any]:
    """`inputs` are the command's arguments in order. Both are named as in Python, and None means not given."""
    inputs, options = ({k: _plain(v) for k, v in given.items() if v is not None} for given in (inputs, options))
    words = ["kaldi-stab", command]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif value is not False and value != []:
            words.append(f"{flag}={','.join(map(str, value)) if isinstance(value, list) else value}")
    return {
        "format_version": FORMAT_VERSION,
        "kaldi_stab": __version__,
        "command": " ".join(map(_quoted, [*words, *map(_argument, inputs.values()), "OUT"])),
        "inputs": inputs,
        "options": options,
    }


def write_results(folder: Path, record: Mapping[str, Any], summary: Sequence[str], tables: Mapping[str, Any]) -> None:
    # One line a key keeps the record readable above tables of any size.
    items = {**record, "summary": list(summary), "tables": tables}.items()
    lines = (f' "{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}' for key, value in items)
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    # A byte of a file name that is not UTF-8 becomes a JSON escape.
    (folder / "results.json").write_text(text, encoding="utf-8", errors="backslashreplace")
