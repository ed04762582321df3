"""The checks of each transcript against its audio, and of the lexicon."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from kaldi_stab.acoustic.aligner_training import train_aligner
from kaldi_stab.acoustic.aligning import ForcedAlignment
from kaldi_stab.acoustic.completing import has_transcript
from kaldi_stab.acoustic.corpus_alignment import CorpusAlignment, with_alignment
from kaldi_stab.acoustic.corpus_text import CorpusText, Spelling, read_corpus_text
from kaldi_stab.acoustic.fit_check import alignment_fit
from kaldi_stab.acoustic.training import Recogniser
from kaldi_stab.acoustic.transcripts import Transcripts
from kaldi_stab.audit.adaptation import Adapted
from kaldi_stab.audit.findings import FLAG_SCORE, Check, Fault, Finding
from kaldi_stab.audit.hearing import Hearing, Verdicts
from kaldi_stab.audit.judge import OTHER_TRANSCRIPT, WORDS_MISSING, WRONG_WORD
from kaldi_stab.audit.lexicon import MisfitWord, find_misfit_words
from kaldi_stab.audit.ranking import MOST_FAILURES
from kaldi_stab.audit.word_boundaries import text_in_aligned_phones
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes

# A transcript's odds say how many times likelier its measures are with a fault than in the corpus as it is.
_LEAST_ODDS, _CLEAR_ODDS = 21.0, 1000.0
# Between those, only the worst are flagged: this share of the corpus, and this many for each fault they may hide.
_DOUBTFUL_SHARE, _FLAGS_PER_HIDDEN_FAULT = 0.0034, 1.5
_USUAL_SLIPS = 2e-4  # clear faults for each word of a corpus that passes for sound
_UTTERANCE_WEIGHT = 1.6  # of the odds of missing words or another transcript, beside those of a wrong word
_UNKNOWN_DISCOUNT = 12
_SMALL_CORPUS = 200  # utterances. So few make the odds twice as rough, and twice as much is asked of them.
_LEAST_UTTERANCES, _LEAST_PHONES = 40, 400
_MOST_UNTRANSCRIBED = 0.2  # past this share, a corpus is taken to be partly transcribed on purpose


class State(Enum):
    CHECKED = auto()
    NO_TEXT = auto()
    TOO_FEW = auto()  # to learn from
    TOO_POOR = auto()  # the transcripts as a whole do not fit


class SpelledBy(Enum):
    LEXICON = auto()
    ALIGNMENT = auto()
    LETTERS = auto()


@dataclass(frozen=True)
class TranscriptAudit:
    check: Check
    state: State
    spelled_by: SpelledBy = SpelledBy.LEXICON
    unknown_words: Counter[str] = field(default_factory=Counter)
    misfit_words: list[MisfitWord] = field(default_factory=list)


def check_transcripts(
    corpus: Corpus, usable: np.ndarray, spelling: Spelling, runner: Runner, notes: Notes, seed: int
) -> TranscriptAudit:
    """`usable` (rows,) marks those whose audio is good enough to judge a transcript by."""
    is_transcribed = has_transcript(corpus)
    if not (usable & is_transcribed).any():
        return TranscriptAudit(Check.certain(np.zeros_like(usable), Fault.NO_TRANSCRIPT), State.NO_TEXT)
    is_rare = (~is_transcribed).mean() <= _MOST_UNTRANSCRIBED
    if not is_rare:
        what = "Utterances with no transcript, checked for their audio alone"
        notes.add(what, corpus.utts[is_transcribed.argmin()], int((~is_transcribed).sum()))
    checks = [Check.certain(~is_transcribed & is_rare, Fault.NO_TRANSCRIPT)]
    trusts_alignment = (~corpus.has_tokens)[is_transcribed].mean() <= MOST_FAILURES
    if trusts_alignment:
        checks.append(Check.certain(is_transcribed & ~corpus.has_tokens, Fault.NOT_IN_ALIGNMENT))

    if spelling.lexicon is not None:
        spelled_by, text = SpelledBy.LEXICON, read_corpus_text(corpus, spelling, corpus.speech_phones)
    elif trusts_alignment:
        spelled_by, text = SpelledBy.ALIGNMENT, text_in_aligned_phones(corpus)
    else:
        corpus = corpus.without_alignment()
        spelled_by, text = SpelledBy.LETTERS, read_corpus_text(corpus, spelling)

    has_words = text.transcripts.counts > 0
    checks.append(Check.certain(is_transcribed & ~has_words, Fault.UNALIGNABLE))
    found = TranscriptAudit(Check.join(checks), State.TOO_FEW, spelled_by, text.unknown_words())
    rows = np.flatnonzero(usable & has_words)
    if len(rows) < _LEAST_UTTERANCES or text.transcripts.fewest_phones()[rows].sum() < _LEAST_PHONES:
        return found
    recogniser = train_aligner(corpus, text, runner, seed)
    hearing = Hearing(corpus, recogniser, text.transcripts, runner)
    sample = hearing.read_sample(rows, seed)
    if _is_too_poor(corpus, recogniser, sample):
        return replace(found, state=State.TOO_POOR)
    if (verdicts := hearing.judge(rows, sample, seed)) is None:
        return found
    check = Check.join([*_weigh(verdicts, text, recogniser.front_end.frame_shift), *checks])
    # Pronunciations that were read off an alignment may be cut in the wrong place, and are not the user's to mend.
    misfits = [] if spelled_by is SpelledBy.ALIGNMENT else find_misfit_words(text, verdicts)
    return replace(found, check=check, state=State.CHECKED, misfit_words=misfits)


def _is_too_poor(corpus: Corpus, recogniser: Recogniser, sample: list[Adapted]) -> bool:
    """By the test that `align` applies."""
    if np.concatenate([part.speech.tokens.counts > 0 for part in sample]).mean() < 0.5:
        return True
    rows = np.concatenate([part.speech.rows for part in sample])
    alignment = CorpusAlignment(rows, ForcedAlignment.join([part.first_pass for part in sample]), {})
    fit = alignment_fit(with_alignment(corpus.without_alignment(), alignment, recogniser))
    return bool(fit and fit.fault)


def _weigh(verdicts: Verdicts, text: CorpusText, frame_shift: float) -> list[Check]:
    transcripts, rows = text.transcripts.take(verdicts.rows), len(text.transcripts.counts)
    place_of = np.zeros(rows, np.int64)
    place_of[verdicts.rows] = np.arange(len(verdicts.rows))
    word_ratios, word_odds, utterance_odds = _odds(verdicts, transcripts, text.is_unknown)
    odds = np.where(verdicts.is_aligned, word_odds + _UTTERANCE_WEIGHT * utterance_odds, 0)
    odds /= 1 + (_SMALL_CORPUS / len(odds)) ** 2

    def finding(row: int) -> Finding:
        place = place_of[row]
        kind = WRONG_WORD + verdicts.kind_ratios[place, WRONG_WORD:].argmax()
        if kind == WORDS_MISSING and utterance_odds[place] > 1:
            return Finding(Fault.WORDS_MISSING, span=seconds(verdicts.worst_spans[place]))
        first, end = transcripts.offsets[place : place + 2]
        worst = first + word_ratios[first:end].argmax()
        fault = Fault.OTHER_TRANSCRIPT if kind == OTHER_TRANSCRIPT and utterance_odds[place] > 1 else Fault.WRONG_WORD
        return Finding(fault, text.words[transcripts.word[worst]], seconds(verdicts.word_spans[worst]))

    def seconds(span: np.ndarray) -> tuple[float, float]:
        return float(span[0] * frame_shift), float(span[1] * frame_shift)

    scores, is_unaligned = np.zeros(rows), np.zeros(rows, bool)
    scores[verdicts.rows] = FLAG_SCORE * np.log1p(odds) / np.log1p(_flagging_odds(odds, verdicts, transcripts))
    is_unaligned[verdicts.rows] = ~verdicts.is_aligned
    return [Check.of(scores, finding), Check.certain(is_unaligned, Fault.UNALIGNABLE)]


def _odds(verdicts: Verdicts, transcripts: Transcripts, is_unknown: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each word's log odds of being wrong, and each utterance's odds of a wrong word and of a larger fault."""
    firsts, unknown = transcripts.offsets[:-1], is_unknown[transcripts.word]
    # The noise that stands for an unknown word may leave some of its sounds to the words and pauses beside it.
    is_beside = np.convolve(unknown, np.ones(3))[1:-1] > 0
    word_ratios = verdicts.word_ratios - np.log(_UNKNOWN_DISCOUNT) * is_beside
    unknown_shares = np.add.reduceat(unknown, firsts, dtype=np.int64) / transcripts.counts
    larger = np.exp(verdicts.kind_ratios[:, [WORDS_MISSING, OTHER_TRANSCRIPT]]).sum(axis=1)
    # Any one of the words may be the wrong one, so their odds are averaged.
    word_odds = np.add.reduceat(np.exp(word_ratios), firsts) / transcripts.counts
    return word_ratios, word_odds, larger / (1 + _UNKNOWN_DISCOUNT * unknown_shares)


def _flagging_odds(odds: np.ndarray, verdicts: Verdicts, transcripts: Transcripts) -> float:
    """The decoys show how many faults have doubtful odds, for each that has clear ones."""
    wrong_words, *larger = map(np.exp, verdicts.decoy_ratios)
    decoys = [wrong_words / transcripts.counts.mean(), *(_UTTERANCE_WEIGHT * kind for kind in larger)]
    seen, plain = (sum((kind >= least).mean() for kind in decoys) for least in (_LEAST_ODDS, _CLEAR_ODDS))
    clear = int((odds >= _CLEAR_ODDS).sum())
    hidden = max(0, clear - _USUAL_SLIPS * len(transcripts.word)) * min(1, (seen - plain) / max(plain, 1e-3))
    most = clear + round(_DOUBTFUL_SHARE * len(odds) + _FLAGS_PER_HIDDEN_FAULT * hidden)
    return float(np.clip(np.sort(odds)[::-1][min(most, len(odds) - 1)] + 1e-3, _LEAST_ODDS, _CLEAR_ODDS))
