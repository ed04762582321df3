"""Joins a data directory to its alignment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from kaldi_stab.corpus.checks import (
    MAX_LABELS,
    check_named,
    check_one_phone_at_a_time,
    check_phones,
    find_misfits,
    no_overlap,
    words_for_phones,
)
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.features import Features
from kaldi_stab.corpus.persons import find_persons
from kaldi_stab.corpus.phones import make_inventory
from kaldi_stab.corpus.speaker_tables import SpeakerTables
from kaldi_stab.corpus.tokens import Tokens, to_tokens
from kaldi_stab.errors import InputError
from kaldi_stab.features.pipeline import FeatureMode
from kaldi_stab.formats.alignment import Alignment
from kaldi_stab.formats.alignment_reader import read_alignment
from kaldi_stab.formats.alignment_source import Ali, AliLike, as_ali
from kaldi_stab.formats.kaldi.data_dir import DataDir, read_data_dir
from kaldi_stab.formats.user_table import TableMatcher
from kaldi_stab.jobs.progress import track
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import ranges

NO_FRAMES = "Utterances with no frames"
UNALIGNED = "Utterances with no alignment"
MISFIT = "Utterances whose alignment runs past their frames"


def load_corpus(data: Path | DataDir, ali: AliLike | None = None, **options: Any) -> Corpus:
    """As `read_corpus`, but with an alignment the rows are only the utterances that it aligns."""
    corpus = read_corpus(data, ali, **options)
    return corpus if ali is None else aligned_only(corpus, options.get("notes") or Notes())


def aligned_only(corpus: Corpus, notes: Notes) -> Corpus:
    """At least half of the speech must be aligned. A perturbed copy counts with its original."""
    covered = corpus.is_covered[np.unique(corpus.source_of)]
    if covered.mean() < 0.5:
        raise InputError(
            f"Only {corpus.has_tokens.sum():,} of the {len(corpus.utts):,} utterances of {corpus.data.path} are "
            f"aligned, and it has no transcript to align {corpus.utts[corpus.is_covered.argmin()]} and others by. "
            "Add those to its text file, or cut the data down with kaldi-stab subset."
        )
    return corpus.without(~corpus.has_tokens, UNALIGNED, notes)


def read_corpus(
    data: Path | DataDir,
    ali: AliLike | None = None,
    *,
    runner: Runner | None = None,
    notes: Notes | None = None,
    lang: Path | None = None,
    phone_table: Path | None = None,
    tier: str | None = None,
    silence_phones: Sequence[str] | None = None,
    phone_map: Path | None = None,
    speaker_map: Path | None = None,
    features: FeatureMode = "delta",
    transform_dir: Path | None = None,
    matcher: TableMatcher | None = None,
    like: Corpus | None = None,
) -> Corpus:
    """Reads no frames. A row that the alignment lacks has no tokens. `notes` collects what was skipped.

    A caller whose maps and silence phones serve several corpora gives each the same `matcher`, and then checks it.
    The features are made comparable with those of `like`.
    """
    for folder in filter(None, (lang, transform_dir)):
        if not folder.is_dir():
            raise InputError(f"{folder} is not a directory. Correct --lang or --transform-dir.")
    data, notes = data if isinstance(data, DataDir) else read_data_dir(data), notes or Notes()
    ali = None if ali is None else as_ali(ali)
    model_dir = ali if isinstance(ali, Path) else None
    persons = find_persons(data, speaker_map, notes, matcher)
    frameless = find_frameless(data, notes)
    utts = sorted(data.utt2spk.keys() - frameless, key=lambda utt: (persons.person_of[utt], utt))
    corpus = Corpus(
        data=data,
        features=Features(
            data, features, model_dir, runner or Runner(), transform_dir, like.features if like else None
        ),
        persons=persons,
        utts=utts,
        tokens=Tokens.allocate(np.zeros(len(utts), np.int64)),
        phones=(),
        is_speech=np.zeros(0, bool),
        skipped={NO_FRAMES: frameless} if frameless else {},
        tables=SpeakerTables(data, persons, notes),
    )
    if ali is None:
        return corpus

    batches = read_alignment(ali, data=data, lang=lang, phone_table=phone_table, tier=tier, notes=notes)
    read = _read_tokens(track(batches, "Reading the alignment"), ali, data, utts, notes)
    timed = np.flatnonzero(read.ends > 0)
    if not len(timed):
        raise no_overlap(ali, data, read.other_id)
    misfit = np.zeros(len(utts), bool)
    misfit[timed] = find_misfits(ali, data, [utts[row] for row in timed], read.ends[timed])
    usable = (read.counts > 0) & ~misfit
    if silence_phones is None and phone_map is None:
        check_named(ali, read.labels)
    inventory = make_inventory(list(read.labels), silence_phones, lang, phone_map, notes, matcher)
    tokens = _gather(read, usable, inventory.phone_of_label)
    check_phones(ali, data, utts, tokens, inventory)
    corpus = replace(corpus, tokens=tokens, phones=inventory.phones, is_speech=inventory.is_speech)
    return corpus.without(misfit, MISFIT, notes)


def find_frameless(data: DataDir, notes: Notes) -> list[str]:
    """The utterances whose features are empty, sorted. A directory that has no features yet has none."""
    if data.table("utt2num_frames") is None and data.table("feats.scp") is None:
        return []
    frameless = sorted(utt for utt, frames in data.num_frames.items() if frames <= 0)
    if len(frameless) == len(data.utt2spk):
        raise InputError(f"{data.path}: {frameless[0]} and all the others have no frames. Make the features again.")
    if frameless:
        notes.add(f"{NO_FRAMES}, left out", frameless[0], len(frameless))
    return frameless


@dataclass
class _Read:
    """Tokens in the order of the file, numbered by raw label."""

    counts: np.ndarray  # (utterances,) tokens
    ends: np.ndarray  # (utterances,) seconds
    parts: list[tuple[np.ndarray, Tokens]] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)
    other_id: str | None = None


def _read_tokens(batches: Iterable[Alignment], ali: Ali, data: DataDir, utts: list[str], notes: Notes) -> _Read:
    row_of = {utt: row for row, utt in enumerate(utts)}
    num_frames = np.array([data.num_frames[utt] for utt in utts])
    read = _Read(np.zeros(len(utts), np.int64), np.zeros(len(utts)))
    for batch in batches:
        rows = np.array([row_of.get(key, -1) for key in batch.keys])
        if others := [key for key in batch.keys if key not in data.utt2spk]:
            read.other_id = others[0]
            notes.add("Aligned ids that the data directory lacks, ignored", others[0], len(others))
        wanted = (rows >= 0) & (batch.phones.counts > 0)
        if not wanted.all():
            batch, rows = batch.take(np.flatnonzero(wanted)), rows[wanted]
            batch = replace(batch, phones=batch.phones.compact())
        if not len(rows):
            continue
        check_one_phone_at_a_time(ali, batch)
        phones = batch.phones
        numbers = [read.labels.setdefault(symbol, len(read.labels)) for symbol in phones.symbols]
        if len(read.labels) > MAX_LABELS:
            raise words_for_phones(ali, phones.symbols[-3:])
        tokens = to_tokens(batch, np.array(numbers, np.int16), num_frames[rows], data.frame_shift)
        if (lost := phones.counts - tokens.counts).any():
            notes.add("Labels that cover no frame, left out", batch.keys[lost.argmax()], int(lost.sum()))
        read.counts[rows], read.ends[rows] = tokens.counts, phones.end[phones.offsets[1:] - 1]
        read.parts.append((rows, tokens))
    return read


def _gather(read: _Read, usable: np.ndarray, phone_of_label: np.ndarray) -> Tokens:
    """The usable rows' tokens in row order. Parts are dropped as they are copied, so that memory does not double."""
    tokens = Tokens.allocate(read.counts * usable)
    while read.parts:
        rows, part = read.parts.pop()
        part = part.take(np.flatnonzero(usable[rows]))
        at = ranges(tokens.offsets[rows[usable[rows]]], part.counts)
        tokens.phone[at], tokens.start[at] = phone_of_label[part.phone], part.start
        tokens.state_frames[at] = part.state_frames
    return tokens
