"""The layout of Kaldi's experiment directories: a file for each job, and the model beside them or one folder up."""

import os
import re
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import read_text

_MODEL_FILES = ("final.mdl", "final.mat", "cmvn_opts", "delta_opts", "splice_opts")


def job_number(path: Path, stem: str) -> int | None:
    """3 for ali.3 or ali.3.gz when `stem` is "ali", and None for any other file."""
    match = re.fullmatch(rf"{stem}\.(\d+)(\.gz)?", path.name)
    return int(match[1]) if match else None


def job_files(folder: Path, stem: str) -> list[Path]:
    """Each job's file, in order. A rerun with fewer jobs leaves stale ones, which Kaldi's scripts ignore too."""
    found = {job: file for file in sorted(folder.iterdir()) if (job := job_number(file, stem)) is not None}
    num_jobs = read_count(folder / "num_jobs")
    if num_jobs is None or not found:
        return [found[job] for job in sorted(found)]
    for job in range(1, num_jobs + 1):
        if job not in found:
            missing = f"{stem}.{job}" + ".gz" * (found[min(found)].suffix == ".gz")
            raise InputError(f"{folder}: num_jobs is {num_jobs}, but {missing} is missing. Run that stage again.")
    return [found[job] for job in range(1, num_jobs + 1)]


def read_count(path: Path) -> int | None:
    """The number in a file such as num_jobs, if it exists."""
    if not path.is_file():
        return None
    text = read_text(path).strip()
    if not re.fullmatch(r"[1-9][0-9]{0,6}", text):
        raise InputError(f"{path}: {text[:40]!r} is not a positive whole number.")
    return int(text)


def find_model_dir(folder: Path) -> Path | None:
    """The directory that holds the model and its feature options: `folder` or, for a decode folder, its parent."""
    if _holds_model(folder):
        return folder
    is_decode = any((folder / name).is_file() for name in ("trans.1", "lat.1.gz"))
    parent = Path(os.path.normpath(folder / ".."))
    return parent if is_decode and _holds_model(parent) else None


def _holds_model(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _MODEL_FILES)
