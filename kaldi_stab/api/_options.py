"""The keyword arguments that every analysis takes. Each is the command line's option of the same name."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from kaldi_stab.api._paths import StrPath


class CorpusOptions(TypedDict, total=False):
    seed: int
    nj: int | None
    cmd: str | None
    cache_dir: StrPath | None
    lang: StrPath | None
    phone_table: StrPath | None
    tier: str | None
    silence_phones: Sequence[str] | None
    phone_map: StrPath | None
    speaker_map: StrPath | None
    features: Literal["delta", "raw", "lda", "fmllr"]
    transform_dir: StrPath | None
    figure_format: Literal["svg", "pdf", "png"]
