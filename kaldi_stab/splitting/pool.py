"""Every utterance of a corpus, with what ties it to others: its speaker, its copies and its sentence."""

from dataclasses import dataclass, replace

import numpy as np

from kaldi_stab.audit.groups import connected_groups
from kaldi_stab.audit.screening import screen
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.load import NO_FRAMES
from kaldi_stab.corpus.sentences import number_sentences
from kaldi_stab.jobs.runner import Runner


@dataclass(frozen=True)
class SpeakerPool:
    """A group is a speaker, together with any who hold a copy of that speaker's recordings. It is never divided."""

    corpus: Corpus  # with the unaligned utterances, and no alignment
    group_of_speaker: np.ndarray  # (corpus.speakers,)
    sentence_of: np.ndarray  # (utterances,) the same number for the same words, or NO_SENTENCE
    crossing_copies: np.ndarray  # (pairs, 2) rows that are one recording under two speakers

    @property
    def group_of(self) -> np.ndarray:
        return self.group_of_speaker[self.corpus.speaker_of]

    @property
    def groups(self) -> int:
        return int(self.group_of_speaker.max()) + 1

    @property
    def counted(self) -> np.ndarray:
        """(utterances,) bool. Speed-perturbed copies do not count toward a size."""
        return self.corpus.source_of == np.arange(len(self.sentence_of))

    def speaker_numbers(self, speakers: list[str]) -> np.ndarray:
        number = {speaker: s for s, speaker in enumerate(self.corpus.speakers)}
        return np.array([number[speaker] for speaker in speakers])

    def speakers_in(self, groups: np.ndarray) -> list[str]:
        """`groups` is a mask."""
        return [self.corpus.speakers[s] for s in np.flatnonzero(groups[self.group_of_speaker])]

    def utterances(self, rows: np.ndarray) -> list[str]:
        """`rows` is a mask."""
        return sorted(self.corpus.utts[row] for row in np.flatnonzero(rows))


def make_pool(corpus: Corpus, runner: Runner) -> SpeakerPool:
    """Of the utterances that were left out of `corpus`, only those with no frames stay out, as Kaldi rejects them."""
    person_of = corpus.persons.person_of
    utts = sorted(person_of.keys() - corpus.skipped.get(NO_FRAMES, []), key=lambda utt: (person_of[utt], utt))
    whole = replace(corpus, utts=utts).without_alignment()
    original = screen(whole, runner).original
    crossing = np.flatnonzero(whole.speaker_of != whole.speaker_of[original])
    copies = np.column_stack([crossing, original[crossing]])
    return SpeakerPool(
        whole, connected_groups(len(whole.speakers), whole.speaker_of[copies]), number_sentences(whole), copies
    )
