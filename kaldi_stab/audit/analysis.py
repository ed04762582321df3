"""Runs every check on a corpus."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.corpus_text import Spelling
from kaldi_stab.audit.basis import find_basis
from kaldi_stab.audit.findings import FLAG_SCORE, Check, Fault, Finding
from kaldi_stab.audit.groups import first_of_groups
from kaldi_stab.audit.make_up import MakeUp, find_make_up
from kaldi_stab.audit.ranking import Ranking, rank_utterances
from kaldi_stab.audit.screening import Screening, is_cut_short, screen
from kaldi_stab.audit.sound import SamePerson, check_sound
from kaldi_stab.audit.transcripts import TranscriptAudit, check_transcripts
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes

_COPY_SCORE = 1.5 * FLAG_SCORE


@dataclass(frozen=True)
class Audit:
    corpus: Corpus  # the rows that were checked
    ranking: Ranking
    same_persons: list[SamePerson]
    transcripts: TranscriptAudit
    make_up: MakeUp


def audit_corpus(corpus: Corpus, spelling: Spelling, runner: Runner, notes: Notes, seed: int = 0) -> Audit:
    """`corpus` is as it was read: any of its rows, or none, may be aligned."""
    corpus = corpus.originals()
    basis = find_basis(corpus)
    screening = screen(corpus, runner, basis)
    sound = check_sound(corpus, runner, basis, screening.dead, notes)
    transcripts = check_transcripts(corpus, ~sound.recording.flagged, spelling, runner, notes, seed)
    is_faulty = sound.recording.flagged | transcripts.check.flagged
    copies = _check_copies(corpus, screening, is_faulty, sound.rival_ratios)
    check = Check.join([sound.recording, copies, sound.voice, transcripts.check])
    ranking, make_up = rank_utterances(corpus, check), find_make_up(corpus, check.flagged)
    return Audit(corpus, ranking, sound.same_persons, transcripts, make_up)


def _check_copies(corpus: Corpus, screening: Screening, is_faulty: np.ndarray, rival_ratios: np.ndarray) -> Check:
    """Of each set of copies one is kept: sound, whole, and under the speaker whose voice it is."""
    group_of = screening.original
    likeliest = first_of_groups(group_of, rival_ratios)
    is_misfiled = corpus.speaker_of != corpus.speaker_of[likeliest]
    kept = first_of_groups(group_of, 4 * is_faulty + 2 * is_misfiled + is_cut_short(corpus, group_of))
    is_copy = kept != np.arange(len(kept))
    return Check.of(_COPY_SCORE * is_copy, lambda row: Finding(Fault.COPY, corpus.utts[kept[row]]))
