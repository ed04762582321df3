"""How far phone models depend on who was recorded: Badenhorst and Davel's analysis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, Unpack

import numpy as np

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._records import as_records
from kaldi_stab.api._session import open_session
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.phone_classes import phone_classes as find_classes
from kaldi_stab.corpus.sample import count_tokens
from kaldi_stab.corpus.units import UnitKind, find_units
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment_source import AliLike
from kaldi_stab.notes import Notes
from kaldi_stab.report.stability import stability_sections
from kaldi_stab.report.stability_summary import stability_summary
from kaldi_stab.report.stability_tables import StabilityTables
from kaldi_stab.stability.estimators import EstimatorCheck
from kaldi_stab.stability.grid import DesignGrid, check_between, check_counts, check_size
from kaldi_stab.stability.measure import measure_grid

_EVERYONE = "all"
_MOST_GROUPS = 100


@dataclass(frozen=True)
class MeasuredDesign:
    """A row of stability.tsv."""

    phone: str
    mixtures: int
    speakers: int
    tokens: int
    subsets: int
    bound: float  # NaN unless the status is "measured"
    sd: float
    status: str
    available: int  # speakers who have that many tokens; the design needs subsets × speakers
    repeats: int
    group: str


@dataclass(frozen=True)
class PhoneVariability:
    """A row of phones.tsv. The bound is forecast for the corpus as it stands. A phone that is too rare has NaNs."""

    phone: str
    phone_class: str
    speakers: int
    tokens: int
    inter_speaker: float
    intra_speaker: float
    saturation: float  # tokens per speaker, at 20 speakers
    bound: float
    low: float
    high: float
    group: str
    limited_by: str  # "speakers" or "tokens"


@dataclass(frozen=True)
class ClassVariability:
    """A row of classes.tsv, which is the paper's Table 2."""

    phone_class: str
    inter_speaker: float
    inter_level: str
    intra_speaker: float
    intra_level: str
    saturation: float
    phones: str
    group: str


@dataclass(frozen=True)
class Stability:
    cells: list[MeasuredDesign]
    phones: list[PhoneVariability]
    classes: list[ClassVariability]
    estimators: list[EstimatorCheck]
    summary: list[str]


def stability(
    data: StrPath,
    ali: AliLike | None,
    out: StrPath,
    *,
    phones: Sequence[str] | None = None,
    speakers: Sequence[int] | None = None,
    tokens: Sequence[int] | None = None,
    mixtures: Sequence[int] | None = None,
    subsets: int | None = None,
    repeats: int | None = None,
    covariance: Literal["diag", "full"] = "diag",
    precision: float = DesignGrid.precision,
    unit: UnitKind = "phone",
    group_by: str | None = None,
    phone_classes: StrPath | None = None,
    target_bound: float | None = None,
    max_hours: float = 1.0,
    **options: Unpack[CorpusOptions],
) -> Stability:
    """Measure how well models from different speakers agree, for each number of `speakers` and of `tokens` from each.

    Axes that are not given are chosen so that the corpus can fill them.
    """
    settings = {name: value for name, value in locals().items() if name not in ("data", "ali", "out", "options")}
    if covariance not in ("diag", "full"):
        raise InputError(f"--covariance is {covariance!r}. Give diag or full.")
    check_between("precision", precision, 1e-6, 0.5)
    check_between("target-bound", target_bound, 0, 0.5)
    check_between("max-hours", max_hours, 0, 1e9)
    asked = DesignGrid(
        check_counts("speakers", speakers),
        check_counts("tokens", tokens),
        check_counts("mixtures", mixtures) or (1,),
        0 if subsets is None else check_counts("subsets", [subsets], least=2)[0],
        0 if repeats is None else check_counts("repeats", [repeats])[0],
        covariance == "full",
        precision,
    )
    with open_session("stability", {"data": data, "ali": ali}, out, settings, options, [phone_classes]) as session:
        corpus = session.load(data, ali).originals()
        corpus.require_speakers()
        units = find_units(corpus, unit, phones)
        class_of = find_classes(list(compress(corpus.phones, corpus.is_speech)), phone_classes, session.notes)
        classes = {
            name: class_of[phone] for name, phone in zip(units.names, units.phones, strict=True) if phone in class_of
        }
        groups = {_EVERYONE: corpus, **dict(_groups(corpus, group_by, session.notes) if group_by else ())}
        counts = {name: count_tokens(part, units, session.seed) for name, part in groups.items()}
        grids = {name: asked.fit_to(counts) for name, counts in counts.items()}
        check_size([(grids[name], counts[name]) for name in groups], corpus.dim, max_hours)
        found = {
            name: measure_grid(part, counts[name], grids[name], session.runner, session.seed)
            for name, part in groups.items()
        }

        tables = StabilityTables.of(found, classes)
        sections = stability_sections(found, classes, tables, target_bound)
        summary = session.report("How stable the phone models are", stability_summary(found, target_bound), sections)
    return Stability(
        cells=as_records(MeasuredDesign, tables.designs),
        phones=as_records(PhoneVariability, tables.phones),
        classes=as_records(ClassVariability, tables.classes),
        estimators=found[_EVERYONE].estimators,
        summary=summary,
    )


def _groups(corpus: Corpus, table: str, notes: Notes) -> Iterator[tuple[str, Corpus]]:
    tables, name = corpus.speaker_tables(), table.removeprefix("spk2")
    if f"spk2{name}" not in tables:
        raise InputError(
            f"--group-by: {corpus.data.path} has no spk2{name}. It has {', '.join(tables) or 'no such table'}."
        )
    values, group_of = np.unique(tables[f"spk2{name}"], return_inverse=True)
    if len(values) > _MOST_GROUPS:
        raise InputError(
            f"spk2{name} has {len(values)} values, and the limit is {_MOST_GROUPS}. Write a coarser table."
        )
    for group, value in enumerate(values.tolist()):
        members = np.flatnonzero(group_of == group)
        if value and len(members) > 1:
            yield f"{name}={value}", corpus.take(group_of[corpus.speaker_of] == group)
        else:
            notes.add(
                f"Speakers in no group, as spk2{name} gives them no shared value",
                corpus.speakers[members[0]],
                len(members),
            )
