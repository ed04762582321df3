"""A few seconds of the worst utterances, to listen to."""

import io
import wave
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from kaldi_stab.audit.clipping import readable_waveforms
from kaldi_stab.audit.findings import Fault, Finding
from kaldi_stab.audit.ranking import Ranking
from kaldi_stab.formats.kaldi.data_dir import DataDir

_MOST_EXCERPTS = 24
_SECONDS = 8
_HIGHEST_RATE = 16_000


@dataclass(frozen=True)
class Excerpt:
    start: float  # seconds into the utterance
    wav: bytes


def worst_excerpts(data: DataDir, ranking: Ranking) -> dict[str, Excerpt]:
    """The worst of each kind of fault in turn. None where the audio is not at hand."""
    if not (data.path / "wav.scp").is_file():
        return {}
    by_fault: dict[Fault, list[tuple[str, Finding]]] = {}
    for utt, finding in zip(ranking.flagged, ranking.findings, strict=True):
        by_fault.setdefault(finding.fault, []).append((utt, finding))
    chosen = list(filter(None, chain.from_iterable(zip_longest(*by_fault.values()))))[:_MOST_EXCERPTS]
    waveforms = readable_waveforms(data, [[utt] for utt, _ in chosen])
    return {utt: _excerpt(samples, rate, dict(chosen)[utt]) for utt, samples, rate in waveforms}


def _excerpt(samples: np.ndarray, rate: int, finding: Finding) -> Excerpt:
    middle = sum(finding.span) / 2 if finding.span else 0
    start = max(0.0, min(middle - _SECONDS / 2, len(samples) / rate - _SECONDS))
    samples = samples[round(start * rate) : round((start + _SECONDS) * rate)]
    step = max(1, rate // _HIGHEST_RATE)  # a mean of neighbouring samples is filter enough for listening
    samples = samples[: len(samples) // step * step].reshape(-1, step).mean(axis=1)
    with wave.open(stream := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, rate // step, 0, "NONE", ""))
        file.writeframes(samples.round().clip(-32768, 32767).astype(np.int16).tobytes())
    return Excerpt(start, stream.getvalue())
