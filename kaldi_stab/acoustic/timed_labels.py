"""The recogniser's alignment as timed phones and words, and as CTMs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kaldi_stab.acoustic.completing import Completion
from kaldi_stab.acoustic.transcripts import NO_WORD
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.formats.alignment import Alignment, Level, tidy
from kaldi_stab.formats.alignment_source import PHONES_CTM, WORDS_CTM
from kaldi_stab.formats.ctm import write_ctm
from kaldi_stab.ragged import batch_bounds


def write_ctms(folder: Path, corpus: Corpus, done: Completion) -> None:
    with (folder / PHONES_CTM).open("wb") as phones_file, (folder / WORDS_CTM).open("wb") as words_file:
        for aligned in timed_labels(corpus, done):
            write_ctm(phones_file, aligned)
            write_ctm(words_file, Alignment(aligned.keys, aligned.levels["words"]))


def timed_labels(corpus: Corpus, done: Completion) -> Iterator[Alignment]:
    """Phones and words, in batches that are sorted by id. `corpus` is as it was before it was aligned."""
    alignment, text = done.alignment, done.text
    frame_shift = corpus.data.frame_shift / done.recogniser.front_end.repeats
    names = [corpus.utts[row] for row in alignment.rows.tolist()]
    order = np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)
    vocabulary = tuple(text.words)
    for first, last in batch_bounds(alignment.found.tokens.counts[order]):
        chosen = order[first:last]
        found, transcripts = alignment.found.take(chosen), text.transcripts.take(alignment.rows[chosen])
        tokens = found.tokens
        start = tidy(tokens.start * frame_shift)
        end = tidy((tokens.start + tokens.length) * frame_shift)
        phones = Level(tokens.offsets, start, end, tokens.phone.astype(np.int32), text.phones)

        # Every word has at least one token, and words come in order.
        spoken = np.flatnonzero(found.position != NO_WORD)
        word = transcripts.offsets[phones.owner[spoken]] + found.position[spoken]
        first_token = spoken[np.diff(word, prepend=-1) != 0]
        last_token = spoken[np.diff(word, append=-1) != 0]
        words = Level(transcripts.offsets, start[first_token], end[last_token], transcripts.word, vocabulary)
        yield Alignment(tuple(names[place] for place in chosen.tolist()), phones, words)
