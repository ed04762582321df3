"""Which utterances may be chosen at all. Whatever may not is counted and named."""

from collections.abc import Collection

import numpy as np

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
POOR_SOUND = "Clipped or very noisy utterances"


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


def without_junk(
    corpus: Corpus, kept: set[str], excluded: set[str], allow_flagged: bool, runner: Runner, notes: Notes
) -> Corpus:
    """Less dead audio, second copies, and what the audit flags as clipped or noisy. The user's lists come first."""
    basis = find_basis(corpus)
    found = screen(corpus, runner, basis)
    is_kept = rows_among(corpus, kept)
    repeats_kept = np.isin(found.original, found.original[is_kept])
    faults = {DEAD: found.dead, COPIES: found.is_copy | repeats_kept}
    if not allow_flagged:
        sound = check_sound(corpus, runner, basis, found.dead, Notes(), listen=False)
        faults[POOR_SOUND] = sound.recording.flagged

    is_listed = is_kept | rows_among(corpus, excluded)
    is_left = np.ones(len(corpus.utts), bool)
    for reason, is_faulty in faults.items():
        goes = (is_faulty & ~is_listed)[is_left]
        if goes.all():
            raise InputError(f"{corpus.data.path} has nothing but {reason.lower()}. Check it with kaldi-stab audit.")
        corpus = corpus.without(goes, reason, notes)
        is_left[np.flatnonzero(is_left)[goes]] = False
    return corpus


def is_mostly_transcribed(corpus: Corpus, settled: set[str]) -> bool:
    """Whether the choice is among aligned utterances, and not of what to transcribe. `settled` are not on offer."""
    offered = ~rows_among(corpus, settled)
    return corpus.aligned and bool(2 * corpus.has_tokens[offered].sum() >= offered.sum())


def without_unaligned(corpus: Corpus, settled: set[str], notes: Notes) -> Corpus:
    corpus = corpus.without(~corpus.has_tokens & ~rows_among(corpus, settled), UNALIGNED, notes)
    return corpus.take(corpus.has_tokens)
