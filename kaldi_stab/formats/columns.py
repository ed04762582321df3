"""Columns of text, as the readers and writers need them."""

import io
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from kaldi_stab.formats.alignment import Level
from kaldi_stab.ragged import offsets_of


def encode(labels: pl.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """(rows,) int32 indices, and the distinct labels that they point to, sorted."""
    labels = labels.cast(pl.Categorical)
    distinct = labels.unique().sort()
    codes = distinct.to_physical().to_numpy()
    index = np.zeros(int(codes.max(initial=0)) + 1, np.int32)
    index[codes] = np.arange(len(codes))
    return index[labels.to_physical().to_numpy()], tuple(distinct)


def tokenize(texts: pl.Series, pattern: str) -> tuple[pl.Series, np.ndarray]:
    """Every match in every text, in order, and the (texts + 1,) offsets of each text's matches."""
    matches = texts.str.extract_all(pattern)
    return matches.explode().drop_nulls(), offsets_of(matches.list.len().to_numpy())


def scored_labels(level: Level, names: Sequence[str]) -> pl.Series:
    """(rows,) each row's name, with a space and its score where it has one."""
    labels = pl.Series(names, dtype=pl.String).gather(level.label)
    if level.score is None:
        return labels
    return labels + (" " + pl.Series(level.score).fill_nan(None).cast(pl.String)).fill_null("")


def joined_rows(table: pl.DataFrame, row: pl.Expr, offsets: np.ndarray) -> list[memoryview]:
    """The text of each row, joined between each pair of offsets."""
    rows = table.select(row)
    buffer = io.BytesIO()
    rows.write_csv(buffer, include_header=False, quote_style="never", line_terminator="")
    text = buffer.getbuffer()
    bounds = offsets_of(rows.to_series().str.len_bytes().to_numpy())[offsets]
    return [text[low:high] for low, high in pairwise(bounds.tolist())]
