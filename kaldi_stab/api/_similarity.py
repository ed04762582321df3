"""Which phones are close enough to share data, within a corpus or across two."""

from dataclasses import dataclass
from typing import Unpack

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._records import as_records
from kaldi_stab.api._session import Session, open_session
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sample import count_tokens
from kaldi_stab.corpus.units import find_units
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment_source import AliLike
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.formats.user_table import TableMatcher
from kaldi_stab.report.similarity import corpus_names, pair_columns, similarity_sections, similarity_summary
from kaldi_stab.stability.grid import check_between, check_rows
from kaldi_stab.stability.similarity import (
    MARGIN,
    PARTNER_MARGIN,
    PhoneStatistics,
    accumulate_phones,
    check_same_features,
    compare,
    phone_map,
    speaker_groups,
)


@dataclass(frozen=True)
class Pair:
    """A row of similarity.tsv. See stability.similarity.PhoneComparison."""

    phone1: str
    phone2: str
    bound: float
    sampling: float
    low: float
    high: float
    margin: float
    verdict: str
    stability1: float
    stability2: float
    tokens1: int
    tokens2: int


@dataclass(frozen=True)
class Similarity:
    pairs: list[Pair]  # closest first
    phone_map: dict[str, str]
    summary: list[str]


def similarity(
    data: StrPath,
    ali: AliLike | None,
    out: StrPath,
    *,
    data2: StrPath | None = None,
    ali2: AliLike | None = None,
    lang2: StrPath | None = None,
    phone_table2: StrPath | None = None,
    margin: float = MARGIN,
    partner_margin: float = PARTNER_MARGIN,
    **options: Unpack[CorpusOptions],
) -> Similarity:
    """Compare the phones of `data` with one another, or with those of `data2`. An `ali` of None is made here."""
    if data2 is None and ali2 is not None:
        raise InputError("A second alignment needs its data directory too.")
    check_between("margin", margin, 0, 0.5)
    check_between("partner-margin", partner_margin, 0, 0.5)
    inputs = {"data": data, "ali": ali, "data2": data2, "ali2": ali2}
    second = {name: path for name, path in (("lang", lang2), ("phone_table", phone_table2)) if path}
    settings = {"lang2": lang2, "phone_table2": phone_table2, "margin": margin, "partner_margin": partner_margin}
    with open_session("similarity", inputs, out, settings, options, [lang2, phone_table2]) as session:
        matcher = TableMatcher()  # a user's table may name the speakers or phones of only one corpus
        corpora = [session.load(data, ali, matcher=matcher).originals()]
        if data2 is not None:
            corpora.append(session.load(data2, ali2, matcher=matcher, **second).originals())
            _check_comparable(*corpora)
        matcher.check(session.notes)
        sides = _phone_statistics(corpora, session)
        check_same_features(sides[0], sides[-1])
        found = compare(sides[0], sides[-1], margin, min(partner_margin, margin))
        pairs, shared = pair_columns(found), phone_map(found)
        write_table(session.stage / "phone_map.txt", shared)
        names = corpus_names([corpus.data.path for corpus in corpora])
        most_speakers = max(len(corpus.speakers) for corpus in corpora)
        answer = similarity_summary(found, pairs, shared, names, most_speakers)
        summary = session.report("Which phones can share data", answer, similarity_sections(found, pairs, names))
    return Similarity(as_records(Pair, pairs), shared, summary)


def _phone_statistics(corpora: list[Corpus], session: Session) -> list[PhoneStatistics]:
    for corpus in corpora:
        corpus.require_speakers()
    sides = [(corpus, count_tokens(corpus, find_units(corpus), session.seed)) for corpus in corpora]
    phones = [len(counts.units.names) for _, counts in sides]
    check_rows(phones[0], phones[-1])
    ranked = [[corpus.speakers[speaker] for speaker in counts.speakers] for corpus, counts in sides]
    groups = speaker_groups(ranked[0], ranked[-1])
    return [accumulate_phones(corpus, counts, groups, session.runner, session.seed) for corpus, counts in sides]


def _check_comparable(first: Corpus, second: Corpus) -> None:
    if first.pipeline != second.pipeline or abs(first.data.frame_shift / second.data.frame_shift - 1) > 0.01:
        one, other = (f"{c.data.path} has {c.pipeline}, every {c.data.frame_shift:g} s" for c in (first, second))
        raise InputError(
            f"The features cannot be compared: {one}; {other}. "
            "Make both with one configuration, and give one --transform-dir if their models' options differ."
        )
