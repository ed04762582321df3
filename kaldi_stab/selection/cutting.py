"""Cuts utterances at word ends and leaves out their long pauses, so that a selection has more to choose from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.formats.alignment import ROUNDING, Alignment, Level, tidy
from kaldi_stab.formats.kaldi.pieces import Piece
from kaldi_stab.ragged import offsets_of, ranges

_MARGIN = 0.1  # seconds of a pause that stay with the piece beside it
_LONG_PAUSE = 0.25
_SHORTEST_SHARE = 0.5  # of the wanted length, for a piece that ends at a long pause or with its utterance


def cut_utterances(
    corpus: Corpus, aligned: Alignment, seconds: float, count_words: Callable[[str], int]
) -> tuple[dict[str, Piece], Alignment]:
    """The pieces by their ids, and their phones.

    `aligned` has words and phones. `count_words` says how many of those words stand between two spaces of the text.
    """
    text, shift, words = corpus.data.require("text", ()), corpus.data.frame_shift, aligned.levels["words"]
    pieces, source = {}, []
    for key, utt in enumerate(aligned.keys):
        own, typed = slice(*words.offsets[key : key + 2]), text[utt].split()
        found = _pieces(typed, list(map(count_words, typed)), words.start[own], words.end[own], seconds)
        for number, (start, end, said) in enumerate(found, 1):
            last_frame = min(round(end / shift), corpus.data.num_frames[utt])
            pieces[f"{utt}-{number:04d}"] = Piece(utt, round(start / shift), last_frame, said)
            source.append(key)
    spans = shift * np.array([(piece.first, piece.end) for piece in pieces.values()])
    return pieces, Alignment(tuple(pieces), _phones_within(aligned.phones, source, spans))


def _pieces(
    typed: list[str], counts: list[int], starts: np.ndarray, ends: np.ndarray, seconds: float
) -> Iterator[tuple[float, float, str]]:
    """Each piece's start, end and text. Punctuation that stands alone stays with the words before it."""
    words_before = [0, *accumulate(counts)]
    typed_at = {words_before[place]: place for place, count in enumerate(counts) if count}
    typed_at |= {0: 0, len(starts): len(typed)}
    # Neighbours share a short pause between them.
    middles = (ends[:-1] + starts[1:]) / 2
    lefts = np.maximum(starts - _MARGIN, [0, *middles])
    rights = np.minimum(ends + _MARGIN, [*middles, np.inf])
    for first, end in pairwise(cut_points(starts, ends, sorted(typed_at)[1:-1], seconds)):
        yield float(lefts[first]), float(rights[end - 1]), " ".join(typed[typed_at[first] : typed_at[end]])


def cut_points(starts: np.ndarray, ends: np.ndarray, allowed: Sequence[int], seconds: float) -> list[int]:
    """The first word of each piece, and then the number of words. A piece may begin only at an allowed word."""
    points, shortest = [0], _SHORTEST_SHARE * seconds
    for word in allowed:
        follows_pause = starts[word] - ends[word - 1] >= _LONG_PAUSE
        is_long_enough = ends[word - 1] - starts[points[-1]] >= (shortest if follows_pause else seconds)
        if is_long_enough and ends[-1] - starts[word] >= shortest:
            points.append(word)
    return [*points, len(starts)]


def _phones_within(phones: Level, source: list[int], spans: np.ndarray) -> Level:
    """For each piece, the phones of its source's key that lie in its (pieces, 2) span, timed from its start."""
    firsts, counts = np.zeros((2, len(source)), np.int64)
    for piece, (key, (start, end)) in enumerate(zip(source, spans, strict=True)):
        own = slice(*phones.offsets[key : key + 2])
        firsts[piece] = own.start + phones.end[own].searchsorted(start + ROUNDING)
        counts[piece] = own.start + phones.start[own].searchsorted(end - ROUNDING) - firsts[piece]
    within = phones.rows(ranges(firsts, counts), offsets_of(counts))
    start, end = spans[within.owner].T
    return replace(within, start=tidy(within.start.clip(start) - start), end=tidy(within.end.clip(max=end) - start))
