"""Saved results of tasks, named by a hash of everything that they depend on."""

import hashlib
import io
import pickle
import uuid
import zipfile
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kaldi_stab.errors import InputError

Arrays = dict[str, np.ndarray]
TaskFunction = Callable[[Any], Arrays]


@cache
def _code_digest() -> str:
    """The store's format version: any change to the package retires what was saved before it."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _FieldPickler(pickle.Pickler):
    """Takes a dataclass by its fields, so that its hash does not depend on which cached properties have been used."""

    def reducer_override(self, value: object) -> Any:
        if is_dataclass(value) and not isinstance(value, type):
            return type(value), tuple(getattr(value, field.name) for field in fields(value))
        return NotImplemented


def result_path(folder: Path, function: TaskFunction, task: object) -> Path:
    _FieldPickler(pickled := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump((_code_digest(), function, task))
    return folder / f"{hashlib.sha256(pickled.getbuffer()).hexdigest()}.npz"


def save_result(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            np.savez(stream, **arrays)  # type: ignore[arg-type]
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load_result(path: Path) -> Arrays:
    try:
        with path.open("rb") as stream:
            return dict(np.load(stream, allow_pickle=False))
    except (zipfile.BadZipFile, ValueError, EOFError):
        raise InputError(f"The saved result {path} is damaged. Remove it and run the command again.") from None
