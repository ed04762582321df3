"""What varies in a corpus."""

from dataclasses import dataclass, replace
from typing import Unpack

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import open_session
from kaldi_stab.corpus.load import MISFIT
from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import write_lines
from kaldi_stab.report.variation import EXCLUDE, describe_variation
from kaldi_stab.variation.analysis import Variation, analyse_variation

MOST_COMPONENTS = 100


@dataclass(frozen=True)
class VariationResult(Variation):
    exclude: list[str]  # the flagged utterances, the furthest first
    summary: list[str]


def variation(
    data: StrPath, ali: StrPath, out: StrPath, *, components: int = 10, **options: Unpack[CorpusOptions]
) -> VariationResult:
    """Find the principal components and clusters of the speakers, what explains them, and the outliers."""
    if not 1 <= components <= MOST_COMPONENTS:
        raise InputError(f"--components is {components}. Give a number from 1 to {MOST_COMPONENTS}.")
    with open_session("variation", {"data": data, "ali": ali}, out, {"components": components}, options) as session:
        corpus = session.load(data, ali)
        found = analyse_variation(corpus.originals(), session.runner, components)
        outliers = found.utterance_outliers.led_by(corpus.skipped.get(MISFIT, []), "the alignment runs past the frames")
        found = replace(found, utterance_outliers=outliers)
        exclude = [outliers.names[i] for i in outliers.flagged]
        write_lines(session.stage / EXCLUDE, exclude)
        summary = session.report("Variation", *describe_variation(found))
    return VariationResult(**vars(found), exclude=exclude, summary=summary)
