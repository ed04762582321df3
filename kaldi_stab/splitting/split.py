"""Parts that share no speaker and no recording, whose held-out speakers are as hard and as varied as the corpus's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kaldi_stab.corpus.budget import parse_budget
from kaldi_stab.corpus.sentences import NO_SENTENCE
from kaldi_stab.errors import InputError
from kaldi_stab.splitting.balance import Measures, draw_speakers
from kaldi_stab.splitting.pool import SpeakerPool
from kaldi_stab.splitting.sentences import divide_sentences, shared_text

TRAIN = "train"
LEFT_OUT = "left out"
_ATTEMPTS = 5
# A size is badly missed by this factor, unless the miss is a trifling share of the corpus; or by a large share.
_BAD_FACTOR, _TRIFLING_SHARE, _LARGE_SHARE = 1.5, 0.02, 0.1


@dataclass(frozen=True)
class PartSize:
    part: str
    written: str  # as the user gave it
    sizes: np.ndarray  # (utterances,) in seconds or utterances; 0 for one that does not count
    amount: float


def size_targets(pool: SpeakerPool, sizes: Mapping[str, str | int]) -> list[PartSize]:
    """One for each held-out part. Unaligned utterances count too, since they follow their speaker."""
    seconds, targets = pool.corpus.seconds * pool.counted, []
    for part, size in sizes.items():
        budget = parse_budget(size, seconds.sum(), f"--{part}")
        costs = pool.counted.astype(float) if budget.counts_utterances else seconds
        targets.append(PartSize(part, str(size), costs, budget.amount))
    if (share := sum(target.amount / target.sizes.sum() for target in targets)) > 0.999:
        options = " and ".join(f"--{part}" for part in sizes)
        raise InputError(f"{options} would take {share:.0%} of the speech. Leave some for training.")
    return targets


def draw_parts(
    pool: SpeakerPool, measures: Measures, targets: list[PartSize], seed: int, disjoint_text: bool
) -> np.ndarray:
    """(utterances,) each one's part, or LEFT_OUT. `measures` are of the pool's groups.

    The parts are drawn in turn, so asking for another does not change the first.
    """
    if disjoint_text and (pool.sentence_of == NO_SENTENCE).all():
        raise InputError(f"--disjoint-text needs transcripts, and {pool.corpus.data.path / 'text'} has none. Add them.")
    part_of, rng = np.full(len(pool.corpus.utts), TRAIN, object), np.random.default_rng(seed)
    for target in targets:
        in_play = part_of == TRAIN
        sizes = target.sizes * in_play
        group_sizes = np.bincount(pool.group_of, sizes)
        free = np.flatnonzero((group_sizes > 0) & (measures.weights > 0))
        if len(free) < 2:
            raise _too_few(pool, len(targets) + 1)
        shared = shared_text(pool, sizes, free) if disjoint_text else None
        for _ in range(_ATTEMPTS):
            drawn = np.isin(pool.group_of, draw_speakers(measures, group_sizes, target.amount, free, rng, shared))
            text_drawn = divide_sentences(pool.sentence_of, sizes, drawn, target.amount, rng) if shared else drawn
            taken, remaining = sizes[drawn & text_drawn].sum(), sizes[~drawn & ~text_drawn].sum()
            if remaining > 0 and not _is_badly_missed(target, taken):
                break
        else:
            raise _missed_size(pool, target, taken, group_sizes, lost=sizes.sum() - taken - remaining)
        part_of[in_play & drawn & text_drawn] = target.part
        part_of[in_play & (drawn != text_drawn)] = LEFT_OUT
    return part_of


def _is_badly_missed(target: PartSize, taken: float) -> bool:
    share = abs(taken - target.amount) / target.sizes.sum()
    is_far = not 1 / _BAD_FACTOR <= taken / target.amount <= _BAD_FACTOR
    return bool(taken == 0 or share > _LARGE_SHARE or (is_far and share > _TRIFLING_SHARE))


def _too_few(pool: SpeakerPool, parts: int) -> InputError:
    opening = f"{pool.corpus.data.path} has too few aligned speakers for {parts} parts of these sizes that share none"
    if len(pool.crossing_copies):
        return InputError(f"{opening}. {_tied_by_copies(pool)}")
    return InputError(f"{opening}. Give a larger data directory, or smaller sizes.")


def _missed_size(pool: SpeakerPool, target: PartSize, taken: float, group_sizes: np.ndarray, lost: float) -> InputError:
    total, largest = target.sizes.sum(), group_sizes.argmax()
    members = [pool.corpus.speakers[s] for s in np.flatnonzero(pool.group_of_speaker == largest)]
    if lost > abs(taken - target.amount):
        cause = "The speakers share too many sentences to keep them apart. Ask for less, or leave --disjoint-text out."
    elif len(members) > 1:
        cause = f"{len(members)} speakers, who hold {group_sizes[largest] / total:.1%}, must stay together. "
        cause += _tied_by_copies(pool)
    elif taken > target.amount and group_sizes[group_sizes > 0].min() > target.amount:
        cause = "A speaker is never divided, and even the smallest has more than that. Ask for more."
    else:
        cause = (
            f"A speaker is never divided, and {members[0]} alone holds {group_sizes[largest] / total:.1%}. "
            "Ask for a size that whole speakers can make up."
        )
    return InputError(
        f"--{target.part} {target.written} asks for {target.amount / total:.1%} of the corpus, "
        f"but the draw gave {taken / total:.1%}. {cause}"
    )


def _tied_by_copies(pool: SpeakerPool) -> str:
    copy, original = (pool.corpus.utts[row] for row in pool.crossing_copies[0])
    return (
        f"Recordings that are filed under two speakers tie them together, such as {copy} and {original}. "
        "Run kaldi-stab audit, and remove the second copies that it lists."
    )
