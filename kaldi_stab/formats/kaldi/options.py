"""The option files of an experiment directory: cmvn_opts, delta_opts and splice_opts."""

import re
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import read_text

_TRUTH = {"": True, "true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def read_options(path: Path | None, defaults: dict[str, int]) -> dict[str, int]:
    """The defaults, overruled by the file's `--name=value` words if it exists. A default's type is its option's."""
    options = dict(defaults)
    for word in read_text(path).split() if path and path.is_file() else ():
        name, _, value = word.lower().removeprefix("--").replace("_", "-").partition("=")
        if isinstance(defaults.get(name), bool) and value in _TRUTH:
            options[name] = _TRUTH[value]
        elif type(defaults.get(name)) is int and re.fullmatch(r"\d\d?", value):
            options[name] = int(value)
        else:
            known = ", ".join(f"--{name}" for name in defaults)
            raise InputError(f"{path}: cannot apply {word}. Keep to {known}, or give --features raw.")
    return options
