"""What varies in a corpus."""

from dataclasses import dataclass
from typing import Unpack

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import open_session
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment_source import AliLike
from kaldi_stab.formats.text import write_lines
from kaldi_stab.report.audit_reasons import EXCLUDE
from kaldi_stab.report.variation import describe_variation
from kaldi_stab.variation.analysis import Variation, analyse_variation

MOST_COMPONENTS = 100


@dataclass(frozen=True)
class VariationResult(Variation):
    exclude: list[str]  # the flagged utterances, the worst first
    summary: list[str]


def variation(
    data: StrPath, ali: AliLike | None, out: StrPath, *, components: int = 10, **options: Unpack[CorpusOptions]
) -> VariationResult:
    """Find the principal components and clusters of the speakers, what explains them, and the outliers."""
    if not 1 <= components <= MOST_COMPONENTS:
        raise InputError(f"--components is {components}. Give a number from 1 to {MOST_COMPONENTS}.")
    with open_session("variation", {"data": data, "ali": ali}, out, {"components": components}, options) as session:
        corpus = session.load(data, ali)
        found = analyse_variation(corpus.originals(), session.runner, session.notes, components)
        exclude = found.utterance_outliers.flagged
        write_lines(session.stage / EXCLUDE, exclude)
        summary = session.report("Variation", *describe_variation(found))
    return VariationResult(**vars(found), exclude=exclude, summary=summary)
