"""A data directory joined to its alignment. It holds no frames: its shards read them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from kaldi_stab.corpus.copies import plainness
from kaldi_stab.corpus.features import Features
from kaldi_stab.corpus.persons import Persons
from kaldi_stab.corpus.shard import SHARD_FRAMES, Shard
from kaldi_stab.corpus.speaker_tables import SpeakerTables
from kaldi_stab.corpus.tokens import Tokens
from kaldi_stab.errors import InputError
from kaldi_stab.features.pipeline import Pipeline
from kaldi_stab.formats.kaldi.data_dir import SIMULATED, DataDir
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import batch_bounds


@dataclass(frozen=True, eq=False)
class Corpus:
    """A row is an utterance that has frames. With no alignment there are no phones, and no row has tokens."""

    data: DataDir
    features: Features
    persons: Persons
    utts: list[str]  # sorted by person, then by id
    tokens: Tokens
    phones: tuple[str, ...]
    is_speech: np.ndarray  # (phones,) bool
    skipped: dict[str, list[str]]  # the utterances of `data` that are not rows, by reason
    tables: SpeakerTables

    @property
    def aligned(self) -> bool:
        return bool(self.phones)

    @property
    def speech_phones(self) -> tuple[str, ...]:
        return tuple(compress(self.phones, self.is_speech))

    @property
    def has_tokens(self) -> np.ndarray:
        """(rows,) whether each is aligned."""
        return self.tokens.counts > 0

    @cached_property
    def is_covered(self) -> np.ndarray:
        """(rows,) whether each is aligned, or is a perturbed copy of speech that is."""
        covered = np.zeros(len(self.utts), bool)
        covered[self.source_of[self.has_tokens]] = True
        return covered[self.source_of]

    @cached_property
    def speakers(self) -> list[str]:
        """Persons, sorted. Each has a row."""
        return sorted({self.persons.person_of[utt] for utt in self.utts})

    @cached_property
    def speaker_of(self) -> np.ndarray:
        """(rows,) index into speakers, never decreasing."""
        index = {speaker: s for s, speaker in enumerate(self.speakers)}
        return np.array([index[self.persons.person_of[utt]] for utt in self.utts], np.int64)

    @cached_property
    def source_of(self) -> np.ndarray:
        """(rows,) the row that stands for each row and its perturbed copies: the original, if it is here."""
        origins = [self.persons.origin_of[utt] for utt in self.utts]
        source: dict[str, int] = {}
        for row, (utt, origin) in enumerate(zip(self.utts, origins, strict=True)):
            rival = self.utts[source.setdefault(origin, row)]
            if utt == origin or (rival not in (utt, origin) and plainness(utt) < plainness(rival)):
                source[origin] = row
        return np.array([source[origin] for origin in origins], np.int64)

    @cached_property
    def seconds(self) -> np.ndarray:
        return np.array([self.data.durations[utt] for utt in self.utts])

    @cached_property
    def num_frames(self) -> np.ndarray:
        return np.array([self.data.num_frames[utt] for utt in self.utts])

    @property
    def pipeline(self) -> Pipeline:
        return self.features.pipeline

    @property
    def dim(self) -> int:
        return self.pipeline.dim

    @property
    def static_dim(self) -> int:
        return self.pipeline.static_dim

    def take(self, rows: np.ndarray) -> Self:
        """These rows, given as indices or a mask, in the corpus's order. Speakers are numbered anew; phones are not."""
        rows = np.unique(np.arange(len(self.utts))[rows])
        if len(rows) == len(self.utts):
            return self
        return replace(self, utts=[self.utts[row] for row in rows.tolist()], tokens=self.tokens.take(rows))

    def without(self, rows: np.ndarray, reason: str, notes: Notes) -> Self:
        """Less the rows of this mask, which are counted and named. `reason` is a plural phrase."""
        if not rows.any():
            return self
        utts = [self.utts[row] for row in np.flatnonzero(rows).tolist()]
        notes.add(f"{reason}, left out", utts[0], len(utts))
        return replace(self.take(~rows), skipped=self.skipped | {reason: self.skipped.get(reason, []) + utts})

    def without_alignment(self) -> Self:
        no_tokens = Tokens.allocate(np.zeros(len(self.utts), np.int64))
        return replace(self, tokens=no_tokens, phones=(), is_speech=np.zeros(0, bool))

    def originals(self) -> Self:
        """Without perturbed copies."""
        return self.take(self.source_of)

    def shards(self, rows: np.ndarray | None = None) -> list[Shard]:
        """The rows, in the order given, in parts of about an hour."""
        rows = np.arange(len(self.utts)) if rows is None else np.asarray(rows)
        bounds = batch_bounds(self.num_frames[rows], SHARD_FRAMES)
        return [self.shard(rows[first:last]) for first, last in bounds]

    def shard(self, rows: np.ndarray) -> Shard:
        utts = [self.utts[row] for row in rows.tolist()]
        stored, adaptations = self.features.stored(utts), self.features.adaptations(utts)
        return Shard(rows, self.tokens.take(rows), stored, self.pipeline, adaptations)

    def speaker_tables(self) -> dict[str, list[str]]:
        """Each spk2* table, by its file name, as a value for each speaker; "" where it has none."""
        tables = self.tables.by_name
        return {name: [table.get(speaker, "") for speaker in self.speakers] for name, table in tables.items()}

    def describe(self) -> dict[str, object]:
        """For the record of a run. It names no pipeline where no features were read."""
        return {
            "data": str(self.data.path),
            "simulated": (self.data.path / SIMULATED).is_file(),
            "utterances": len(self.utts),
            "speakers": len(self.speakers),
            "hours": round(float(self.seconds.sum()) / 3600, 4),
            "features": str(self.pipeline) if self.features.used else None,
            "frame_shift": self.data.frame_shift if self.features.used else None,
            "silence": list(compress(self.phones, ~self.is_speech)),
        }

    def require_speakers(self) -> None:
        """For an analysis of speakers."""
        if len(self.speakers) == len({self.persons.origin_of[utt] for utt in self.utts}) > 1:
            raise InputError(
                f"{self.data.path / 'utt2spk'} gives every utterance its own speaker, so it does not say who spoke. "
                "Write the real speakers there, or join the ids with --speaker-map."
            )
