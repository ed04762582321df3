"""Which utterances may be chosen at all. Whatever may not is counted and named."""

from collections.abc import Collection

import numpy as np

from kaldi_stab.acoustic.reading import sample_rows
from kaldi_stab.audit.basis import find_basis
from kaldi_stab.audit.screening import screen
from kaldi_stab.audit.sound import check_sound
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.load import UNALIGNED
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes

DEAD = "Utterances of dead audio"
COPIES = "Second copies of a recording"
POOR_SOUND = "Clipped or very noisy utterances that would have been chosen"
_USUAL_SECONDS = 1200


def apply_lists(
    corpus: Corpus, keep: Collection[str], exclude: Collection[str], notes: Notes
) -> tuple[set[str], set[str]]:
    """The utterances to keep and those to exclude, from lists of utterance or speaker ids."""
    kept, unknown = _listed(corpus, keep)
    if unknown:
        raise InputError(
            f"--keep lists {unknown[0]}, which {corpus.data.path} lacks ({len(unknown):,} such ids). "
            "Join the two sets with utils/combine_data.sh, or take those ids off the list."
        )
    excluded, unknown = _listed(corpus, exclude)
    if unknown and not excluded:
        raise InputError(
            f"--exclude names no utterance or speaker of {corpus.data.path}: it has {unknown[0]}, and the data has "
            f"{corpus.utts[0]}. Give a list of this corpus's ids."
        )
    if unknown:
        notes.add(f"Ids in --exclude that {corpus.data.path} lacks, ignored", unknown[0], len(unknown))
    if both := kept & excluded:
        raise InputError(f"{min(both)} is in both --keep and --exclude. Take it off one list.")
    if excluded:
        notes.add("Utterances left out by --exclude", min(excluded), len(excluded))
    if excluded.issuperset(corpus.utts):
        raise InputError(f"--exclude leaves nothing of {corpus.data.path} to choose from. Shorten it.")
    return kept, excluded


def _listed(corpus: Corpus, ids: Collection[str]) -> tuple[set[str], list[str]]:
    """The utterances that a list names by their id or their speaker's, with their copies; and its unknown ids."""
    if not ids:
        return set(), []
    utt2spk, persons = corpus.data.utt2spk, corpus.persons
    speakers = set(ids) - utt2spk.keys()
    named = {utt for utt, speaker in utt2spk.items() if speaker in speakers or persons.person_of[utt] in speakers}
    origins = {persons.origin_of[utt] for utt in named | (utt2spk.keys() & ids)}
    unknown = speakers - {*utt2spk.values(), *persons.person_of.values()}
    return {utt for utt in utt2spk if persons.origin_of[utt] in origins}, sorted(unknown)


def rows_among(corpus: Corpus, utts: Collection[str]) -> np.ndarray:
    """(rows,) whether each is one of these utterances."""
    return np.array([utt in utts for utt in corpus.utts])


def originals_of(corpus: Corpus) -> Corpus:
    """One row for each utterance and its perturbed copies: an aligned one, if there is any."""
    return corpus.take(corpus.has_tokens | ~corpus.is_covered).originals()


def without_junk(corpus: Corpus, kept: set[str], excluded: set[str], runner: Runner, notes: Notes) -> Corpus:
    """Less dead audio and second copies. What the user's lists name is left to those lists."""
    found = screen(corpus, runner)
    is_kept = rows_among(corpus, kept)
    is_listed = is_kept | rows_among(corpus, excluded)
    repeats_kept = np.isin(found.original, found.original[is_kept])
    is_dead = found.dead & ~is_listed
    is_copy = (found.is_copy | repeats_kept) & ~is_listed
    if (is_dead | is_copy).all():
        raise InputError(f"All of {corpus.data.path} is dead audio. Check the recordings and their features.")
    return corpus.without(is_dead, DEAD, notes).without(is_copy[~is_dead], COPIES, notes)


class SoundCheck:
    """The audit's checks for clipping and noise. They are slow, so only rows that are about to be chosen get them."""

    def __init__(self, corpus: Corpus, runner: Runner, seed: int) -> None:
        self._corpus, self._runner, self._basis = corpus, runner, find_basis(corpus)
        self._usual = sample_rows(corpus, _USUAL_SECONDS, seed)
        self._is_checked = np.zeros(len(corpus.utts), bool)
        self.is_flagged = np.zeros(len(corpus.utts), bool)

    def flags(self, rows: np.ndarray) -> np.ndarray:
        """Whether each of these rows is flagged."""
        new = rows[~self._is_checked[rows]]
        if len(new):
            # The checks judge against what is usual among the rows that they are given.
            judged = np.union1d(new, self._usual)
            is_dead = np.zeros(len(judged), bool)
            sound = check_sound(self._corpus.take(judged), self._runner, self._basis, is_dead, Notes(), listen=False)
            self.is_flagged[new] = sound.recording.flagged[judged.searchsorted(new)]
            self._is_checked[new] = True
        return self.is_flagged[rows]


def is_mostly_transcribed(corpus: Corpus, settled: set[str]) -> bool:
    """Whether the choice is among aligned utterances, and not of what to transcribe. `settled` are not on offer."""
    offered = ~rows_among(corpus, settled)
    return corpus.aligned and bool(2 * corpus.has_tokens[offered].sum() >= offered.sum())


def without_unaligned(corpus: Corpus, settled: set[str], notes: Notes) -> Corpus:
    corpus = corpus.without(~corpus.has_tokens & ~rows_among(corpus, settled), UNALIGNED, notes)
    return corpus.take(corpus.has_tokens)
