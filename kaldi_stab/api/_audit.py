"""What is broken in a corpus."""

from dataclasses import dataclass
from typing import Unpack

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import open_session
from kaldi_stab.audit.analysis import audit_corpus
from kaldi_stab.audit.excerpts import worst_excerpts
from kaldi_stab.formats.alignment_source import AliLike
from kaldi_stab.formats.text import write_lines
from kaldi_stab.report.audit import describe_audit
from kaldi_stab.report.audit_reasons import EXCLUDE, reason


@dataclass(frozen=True)
class AuditResult:
    scores: dict[str, float]  # for every utterance, the worst first; 5 or more is flagged
    reasons: dict[str, str]  # for the flagged utterances, the worst first
    same_persons: list[tuple[str, str]]  # speaker ids
    misfit_words: list[str]
    unknown_words: dict[str, int]
    summary: list[str]

    @property
    def exclude(self) -> list[str]:
        return list(self.reasons)


def audit(data: StrPath, ali: AliLike | None, out: StrPath, **options: Unpack[CorpusOptions]) -> AuditResult:
    """Find wrong transcripts, wrong speaker ids, bad audio and second copies, and list them in `out`/exclude.txt."""
    with open_session("audit", {"data": data, "ali": ali}, out, {}, options) as session:
        corpus = session.read(data, ali)
        found = audit_corpus(corpus, session.spelling, session.runner, session.notes, session.seed)
        ranking = found.ranking
        write_lines(session.stage / EXCLUDE, ranking.flagged)
        summary = session.report("Audit", *describe_audit(found, worst_excerpts(corpus.data, ranking)))
    return AuditResult(
        dict(zip(ranking.names, ranking.scores.tolist(), strict=True)),
        dict(zip(ranking.flagged, map(reason, ranking.findings), strict=True)),
        [pair.speakers for pair in found.same_persons],
        [misfit.word for misfit in found.transcripts.misfit_words],
        dict(found.transcripts.unknown_words),
        summary,
    )
