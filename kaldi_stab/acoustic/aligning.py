"""Forced alignment of a corpus, part by part."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kaldi_stab.acoustic.graph import StateGraph, expand
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE
from kaldi_stab.acoustic.reading import SpeechPart, speech_parts
from kaldi_stab.acoustic.search import Beam, Paths, best_paths
from kaldi_stab.acoustic.speech import Speech, join_tokens
from kaldi_stab.acoustic.training import Recogniser
from kaldi_stab.acoustic.transcripts import Transcripts, transcript_graph
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES, Tokens
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import offsets_of, ranges

ALIGNING_BEAM = Beam((80.0, 400.0), 1000)
_DOUBTFUL_FIT = 1.0


@dataclass(frozen=True)
class ForcedAlignment:
    """Of some utterances, in the recogniser's phones and frames."""

    tokens: Tokens  # none for an utterance that no path fits
    position: np.ndarray  # (tokens,) int32: the place of the token's word in its utterance, or NO_WORD
    fit: np.ndarray  # (utterances,) the log-likelihood ratio of a speech frame against the noise model, or NaN

    @classmethod
    def empty(cls) -> Self:
        return cls(Tokens.allocate(np.zeros(0, np.int64)), np.zeros(0, np.int32), np.zeros(0))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        position = np.concatenate([part.position for part in parts])
        fit = np.concatenate([part.fit for part in parts])
        return cls(join_tokens([part.tokens for part in parts]), position, fit)

    def take(self, utterances: np.ndarray) -> Self:
        tokens = ranges(self.tokens.offsets[utterances], self.tokens.counts[utterances])
        return type(self)(self.tokens.take(utterances), self.position[tokens], self.fit[utterances])


def align_speech(
    model: AcousticModel, speech: Speech, transcripts: Transcripts, beam: Beam = ALIGNING_BEAM
) -> ForcedAlignment:
    """`transcripts` has one for each utterance of `speech`."""
    graph = transcript_graph(transcripts)
    paths, fit = fitted_paths(model, expand(graph.phones, model.tying), speech, beam)
    return ForcedAlignment(paths.tokens, graph.position[paths.node].astype(np.int32), fit)


def fitted_paths(
    model: AcousticModel, graph: StateGraph, speech: Speech, beam: Beam = ALIGNING_BEAM
) -> tuple[Paths, np.ndarray]:
    """The best paths, and each utterance's fit.

    A narrow beam can race through the words during a long pause and still reach the end. Such a path fits badly, so
    one that does is sought again with the widest beam.
    """
    paths = best_paths(model, graph, speech, beam)
    fit = _fit(model, speech.with_tokens(paths.tokens))
    doubtful = np.flatnonzero(fit < _DOUBTFUL_FIT)
    if len(beam.widths) == 1 or not len(doubtful):
        return paths, fit
    again = speech.take(doubtful)
    widest = replace(beam, widths=beam.widths[-1:])
    retried = best_paths(model, graph._replace(starts=graph.starts[doubtful]), again, widest)
    fit[doubtful] = _fit(model, again.with_tokens(retried.tokens))
    return paths.with_others(doubtful, retried), fit


def align_rows(
    corpus: Corpus, rows: np.ndarray, recogniser: Recogniser, transcripts: Transcripts, runner: Runner
) -> ForcedAlignment:
    """`transcripts` has one for each row of the corpus."""
    if not len(rows):
        return ForcedAlignment.empty()
    parts = speech_parts(corpus, rows, recogniser.front_end)
    tasks = ((part, recogniser.model, transcripts.take(part.rows)) for part in parts)
    return ForcedAlignment.join(list(map(_from_arrays, runner.map("Aligning", _align_part, tasks, len(parts)))))


def _fit(model: AcousticModel, speech: Speech) -> np.ndarray:
    """Each state counts once, by its middle frame. Wrong words are squeezed into few frames, which a sum would miss."""
    tokens = speech.tokens
    spoken = np.flatnonzero(tokens.phone >= FIRST_SPEECH_PHONE)
    utterance = np.repeat(np.arange(len(speech.rows)), tokens.counts)[spoken]
    lengths = tokens.state_frames[spoken].astype(np.int64)
    first_frame = speech.offsets[utterance] + tokens.start[spoken]
    middles = first_frame[:, None] + lengths.cumsum(axis=1) - (lengths + 1) // 2
    pdfs = model.tying.token_pdfs(tokens)[spoken]
    ratios = model.log_likelihood_ratios(speech.frames[middles.ravel()], pdfs.ravel())
    totals = np.bincount(utterance.repeat(STATES), ratios, len(speech.rows))
    counts = STATES * np.bincount(utterance, minlength=len(speech.rows))
    return np.where(counts > 0, totals / counts.clip(1), np.nan)


def _align_part(task: tuple[SpeechPart, AcousticModel, Transcripts]) -> Arrays:
    part, model, transcripts = task
    batches, done = [], 0
    for speech in part.batches():
        batches.append(align_speech(model, speech, transcripts.take(done + np.arange(len(speech.rows)))))
        done += len(speech.rows)
    found = ForcedAlignment.join(batches)
    tokens = found.tokens
    return {
        "counts": tokens.counts,
        "phone": tokens.phone,
        "start": tokens.start,
        "state_frames": tokens.state_frames,
        "position": found.position,
        "fit": found.fit,
    }


def _from_arrays(arrays: Arrays) -> ForcedAlignment:
    tokens = Tokens(offsets_of(arrays["counts"]), arrays["phone"], arrays["start"], arrays["state_frames"])
    return ForcedAlignment(tokens, arrays["position"], arrays["fit"])
