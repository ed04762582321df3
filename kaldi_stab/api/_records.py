"""The rows of a table as the records that the Python API returns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

Record = TypeVar("Record")


def as_records(record: Callable[..., Record], columns: Mapping[str, Sequence[Any] | np.ndarray]) -> list[Record]:
    """Each column fills the field of its name."""
    lists = [np.asarray(column).tolist() for column in columns.values()]
    return [record(**dict(zip(columns, row, strict=True))) for row in zip(*lists, strict=True)]
