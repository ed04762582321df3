"""Which phones are close enough to share data, within a corpus or across two."""

from dataclasses import dataclass
from typing import Unpack

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import open_session
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sample import take_census
from kaldi_stab.corpus.units import find_units
from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.report.similarity import similarity_answer, similarity_sections
from kaldi_stab.stability.grid import check_between, check_rows
from kaldi_stab.stability.similarity import (
    MARGIN,
    PARTNER_MARGIN,
    check_same_features,
    compare,
    phone_map,
    speaker_groups,
    take_inventory,
)
from kaldi_stab.stability.tables import Pair, pair_rows


@dataclass(frozen=True)
class Similarity:
    pairs: list[Pair]  # closest first
    phone_map: dict[str, str]
    summary: list[str]


def similarity(
    data: StrPath,
    ali: StrPath,
    out: StrPath,
    *,
    data2: StrPath | None = None,
    ali2: StrPath | None = None,
    lang2: StrPath | None = None,
    phone_table2: StrPath | None = None,
    margin: float = MARGIN,
    partner_margin: float = PARTNER_MARGIN,
    **options: Unpack[CorpusOptions],
) -> Similarity:
    """Compare the phones of `data` with one another, or with those of `data2`."""
    if (data2 is None) != (ali2 is None):
        raise InputError("A second corpus needs both its data directory and its alignment.")
    check_between("margin", margin, 0, 0.5)
    check_between("partner-margin", partner_margin, 0, 0.5)
    inputs = {"data": data, "ali": ali, "data2": data2, "ali2": ali2}
    second = {name: path for name, path in (("lang", lang2), ("phone_table", phone_table2)) if path}
    settings = {"lang2": lang2, "phone_table2": phone_table2, "margin": margin, "partner_margin": partner_margin}
    with open_session("similarity", inputs, out, settings, options, [lang2, phone_table2]) as session:
        corpora = [session.load(data, ali).originals()]
        if data2 is not None:
            corpora.append(session.load(data2, ali2, **second).originals())
            _check_comparable(*corpora)
        for corpus in corpora:
            corpus.require_speakers()
        censuses = [take_census(corpus, find_units(corpus), session.seed) for corpus in corpora]
        check_rows(len(censuses[0].units.names), len(censuses[-1].units.names))
        ranked = [[c.speakers[s] for s in census.speakers] for c, census in zip(corpora, censuses, strict=True)]
        groups = speaker_groups(ranked[0], ranked[-1])
        sides = [
            take_inventory(*side, groups, session.runner, session.seed) for side in zip(corpora, censuses, strict=True)
        ]
        check_same_features(sides[0], sides[-1])
        found = compare(sides[0], sides[-1], margin, min(partner_margin, margin))
        pairs, shared = pair_rows(found), phone_map(found)
        write_table(session.stage / "phone_map.txt", shared)
        answer = similarity_answer(found, pairs, shared, max(map(len, ranked)))
        summary = session.report("Which phones can share data", answer, similarity_sections(found, pairs))
    return Similarity(pairs, shared, summary)


def _check_comparable(first: Corpus, second: Corpus) -> None:
    if first.pipeline != second.pipeline or abs(first.data.frame_shift / second.data.frame_shift - 1) > 0.01:
        one, other = (f"{c.data.path} has {c.pipeline}, every {c.data.frame_shift:g} s" for c in (first, second))
        raise InputError(
            f"The features cannot be compared: {one}; {other}. "
            "Make both with one configuration, and give one --transform-dir if their models' options differ."
        )
