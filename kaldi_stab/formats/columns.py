"""Columns of text, as the readers need them."""

import numpy as np
import polars as pl

from kaldi_stab.formats.alignment import offsets_of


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
