"""Each fault in words, for `audit` and `variation`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kaldi_stab.audit.findings import FLAG_SCORE, Fault, Finding
from kaldi_stab.audit.ranking import Ranking
from kaldi_stab.report.tables import SHOWN_ROWS, Table

EXCLUDE = "exclude.txt"
SCORE_TEXT = (
    f"A score is 0 for what is usual in this corpus and rises with the evidence of a fault. {FLAG_SCORE:g} or more is "
    "flagged. Only flagged rows have a reason."
)
KINDS = {
    Fault.DEAD: "no speech",
    Fault.CLIPPING: "clipping",
    Fault.NOISE: "heavy noise",
    Fault.COPY: "second copy",
    Fault.OTHER_SPEAKER: "wrong speaker",
    Fault.UNLIKE_SPEAKER: "unlike the speaker",
    Fault.NO_TRANSCRIPT: "no transcript",
    Fault.UNALIGNABLE: "cannot be aligned",
    Fault.OTHER_TRANSCRIPT: "wrong transcript",
    Fault.WORDS_MISSING: "missing words",
    Fault.WRONG_WORD: "wrong word",
    Fault.NOT_IN_ALIGNMENT: "cannot be aligned",
    Fault.PAST_THE_FRAMES: "wrong alignment",
    Fault.NO_SPEECH_ALIGNED: "wrong alignment",
    Fault.PHONES_DO_NOT_FIT: "wrong alignment",
    Fault.SHIFTED: "shifted alignment",
}
_REASONS = {
    Fault.DEAD: "the audio holds no speech, only silence or steady noise",
    Fault.CLIPPING: "the audio is heavily clipped",
    Fault.NOISE: "the noise is about as loud as the speech",
    Fault.COPY: "this is a second copy of the recording {name}",
    Fault.OTHER_SPEAKER: "the voice is that of speaker {name}, not of the stated speaker",
    Fault.UNLIKE_SPEAKER: "it sounds unlike the speaker's other utterances (another voice, level or microphone)",
    Fault.NO_TRANSCRIPT: "it has no transcript",
    Fault.UNALIGNABLE: "the transcript cannot be aligned to the audio",
    Fault.OTHER_TRANSCRIPT: "the transcript does not match the audio, least of all the word {name} at {span}",
    Fault.WORDS_MISSING: "the transcript lacks some of the speech, as at {span}",
    Fault.WRONG_WORD: "the word {name} at {span} does not match the audio",
    Fault.NOT_IN_ALIGNMENT: "it is missing from the alignment, as happens when a transcript cannot be aligned",
    Fault.PAST_THE_FRAMES: "the alignment runs past the frames",
    Fault.NO_SPEECH_ALIGNED: "no speech is aligned",
    Fault.PHONES_DO_NOT_FIT: "the audio does not match the phones (wrong features, transcript or times)",
}


def reason(finding: Finding) -> str:
    if finding.fault is Fault.SHIFTED and finding.amount:
        return f"the alignment is about {1000 * abs(finding.amount):.0f} ms {'late' if finding.amount > 0 else 'early'}"
    if finding.fault is Fault.CLIPPING and finding.amount:
        return f"{_REASONS[finding.fault]}, in {finding.amount:.0%} of its samples"
    span = "{:.2f} to {:.2f} s".format(*finding.span) if finding.span else ""
    return _REASONS[finding.fault].format(name=finding.name, span=span)


def count_kinds(findings: Sequence[Finding]) -> list[tuple[str, int]]:
    """The commonest first."""
    return Counter(KINDS[finding.fault] for finding in findings).most_common()


def ranking_table(name: str, ranking: Ranking, shown: int = SHOWN_ROWS) -> Table:
    flagged, sound = len(ranking.findings), len(ranking.names) - len(ranking.findings)
    columns: dict[str, Sequence[object] | np.ndarray] = {
        "utterance": ranking.names,
        "score": ranking.scores,
        "flagged": ["yes"] * flagged + ["no"] * sound,
        "reason": [*map(reason, ranking.findings), *[""] * sound],
    }
    return Table(name, "Every utterance with its score, the worst first.", columns, shown)
