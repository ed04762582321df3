"""Whether each utterance's audio fits the alignment that it was given, where it is or a little earlier or later."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE
from kaldi_stab.acoustic.reading import SpeechPart, sample_rows, speech_parts
from kaldi_stab.acoustic.scoring import Scorer, frame_statistics, score_pdf
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.training import Size, train_recogniser
from kaldi_stab.audit.findings import FLAG_SCORE, Check, Fault, Finding, robust_scores, toward_limit
from kaldi_stab.audit.screening import join_parts
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays

_SHIFT_SECONDS = np.array([0.03, 0.06, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5])
_TRAINING_SECONDS = 3600
_MOST_PDFS = 500  # of one Gaussian each, which is too few to learn a faulty utterance
_LEAST_RATIO = -8  # for one frame, so that one odd phone does not condemn an utterance
_TYPICAL_PHONES = 30  # fewer than this make a measure noisy, so it is discounted
_LEAST_CAUGHT_UP = 0.7
_SHIFT_NOISE = 3.5  # for one phone, in usual margins
# As shares of the fit that is lost by a shift of half a second:
_LEAST_LOSS = 0.3  # to be flagged, which matters where all utterances fit alike
_LOSS_AFTER_SHIFT = 0.5  # the most that may remain, for a shift to be named


@dataclass(frozen=True)
class Timing:
    phones: np.ndarray  # (rows,) of speech
    shifts: np.ndarray  # (shifts,) seconds by which the alignment is moved later; the first is 0
    fits: np.ndarray  # (rows, shifts) the mean log-likelihood ratio of the states against speech at large

    def check(self) -> Check:
        spoken, fit = self.phones > 0, self.fits[:, 0]
        best = 1 + self.fits[:, 1:].argmax(axis=1)
        shifted = self.fits[np.arange(len(fit)), best]
        usual, unrelated = np.median(fit), np.median(self.fits[:, -1])
        full_loss = max(usual - unrelated, 1e-6)
        mismatch = robust_scores(-fit, spoken) * np.minimum(1, self.phones / _TYPICAL_PHONES) ** 0.25
        mismatch = np.minimum(mismatch, FLAG_SCORE * (usual - fit) / (_LEAST_LOSS * full_loss))
        # 0 if the alignment beats its best shift by the usual margin, and 1 if that shift fits as well.
        caught_up = 1 + (shifted - fit) / max(np.median(fit - shifted), 1e-6)
        unusual = np.minimum(robust_scores(caught_up, spoken), FLAG_SCORE * caught_up / _LEAST_CAUGHT_UP)
        beaten = toward_limit(caught_up / (1 + _SHIFT_NOISE / np.sqrt(self.phones.clip(1))))
        misplaced = np.maximum(unusual, beaten)
        moves = (shifted > fit) & (usual - shifted < _LOSS_AFTER_SHIFT * full_loss)

        def finding(row: int) -> Finding:
            if moves[row]:
                return Finding(Fault.SHIFTED, amount=-float(self.shifts[best[row]]))
            return Finding(Fault.PHONES_DO_NOT_FIT)

        measured = Check.of(np.maximum(mismatch, misplaced), finding)
        return Check.join([Check.certain(~spoken, Fault.NO_SPEECH_ALIGNED), measured])


def measure_timing(corpus: Corpus, runner: Runner) -> Timing:
    rows = sample_rows(corpus, _TRAINING_SECONDS)
    pdfs = min(_MOST_PDFS, Size.for_seconds(corpus.seconds[rows].sum()).pdfs // 2)
    recogniser = train_recogniser(corpus, rows, runner, Size(pdfs, 0))
    frame_shift = recogniser.front_end.frame_shift
    steps = np.unique(np.rint(_SHIFT_SECONDS / frame_shift).clip(2)).astype(np.int64)
    shifts = np.concatenate([[0], -steps, steps])
    parts = speech_parts(corpus, np.arange(len(corpus.utts)), recogniser.front_end)
    found = join_parts(
        runner.map("Checking the alignment", _measure_part, [(p, recogniser.model, shifts) for p in parts])
    )
    return Timing(found["phones"], shifts * frame_shift, found["fits"])


def _measure_part(task: tuple[SpeechPart, AcousticModel, np.ndarray]) -> Arrays:
    part, model, shifts = task
    return join_parts(_measure(model, speech, shifts) for speech in part.batches())


def _measure(model: AcousticModel, speech: Speech, shifts: np.ndarray) -> Arrays:
    """Each state is judged by its middle frame."""
    tokens, utterances = speech.tokens, len(speech.rows)
    spoken = np.flatnonzero(tokens.phone >= FIRST_SPEECH_PHONE)
    utterance = np.repeat(np.arange(utterances), tokens.counts)[spoken].repeat(STATES)
    lengths = tokens.state_frames[spoken].astype(np.int64)
    middles = (tokens.start[spoken, None] + lengths.cumsum(axis=1) - (lengths + 1) // 2).ravel()
    pdfs, background = model.tying.token_pdfs(tokens)[spoken].ravel(), model.background_log_likelihoods(speech)
    spans = speech.offsets[utterance], speech.offsets[utterance + 1] - 1
    ratios = _shifted_ratios(model.scorer, frame_statistics(speech.frames), background, pdfs, middles, *spans, shifts)
    states = np.bincount(utterance, minlength=utterances)
    fits = np.column_stack([np.bincount(utterance, own, utterances) for own in ratios.T]) / states.clip(1)[:, None]
    return {"phones": states // STATES, "fits": fits.astype(np.float32)}


@compiled(fastmath=True)
def _shifted_ratios(
    scorer: Scorer,
    statistics: np.ndarray,
    background: np.ndarray,
    pdfs: np.ndarray,
    middles: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    """(states, shifts) each state's log-likelihood ratio at its moved middle, which stays in its utterance."""
    ratios = np.empty((len(pdfs), len(shifts)))
    for state, pdf in enumerate(pdfs):
        for place, shift in enumerate(shifts):
            t = min(max(first[state] + middles[state] + shift, first[state]), last[state])
            ratio = score_pdf(scorer.bounds, scorer.coefficients, pdf, statistics[t]) - background[t]
            ratios[state, place] = max(ratio, _LEAST_RATIO)
    return ratios
