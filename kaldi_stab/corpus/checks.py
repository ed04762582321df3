"""Whether an alignment belongs to a data directory."""

from collections.abc import Iterable, Sequence

import numpy as np

from kaldi_stab.corpus.phones import PhoneSet
from kaldi_stab.corpus.tokens import Tokens
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Alignment
from kaldi_stab.formats.alignment_source import Ali
from kaldi_stab.formats.kaldi.data_dir import DataDir, round_frame_shift

MAX_LABELS = 5_000
# Aligners end at the audio's end, which is up to three frames past the last window's start, and chain models round up.
_OVERSHOOT_FRAMES = 4
_MOST_MISFITS = 0.1
_ROUNDING_SECONDS = 0.011  # a CTM with two decimals can make neighbours overlap by this much
_WORD_SECONDS = 0.15
_MOST_LONG_PHONES = 300


def no_overlap(ali: Ali, data: DataDir, other_id: str | None) -> InputError:
    return InputError(
        f"{ali} aligns none of the {len(data.utt2spk):,} utterances of {data.path}: the data has {min(data.utt2spk)}, "
        f"and the alignment has {other_id or 'nothing within its segments'}. Give a matching pair."
    )


def find_misfits(ali: Ali, data: DataDir, utts: Sequence[str], ends: np.ndarray) -> np.ndarray:
    """(utts,) whether an alignment that ends at `ends` seconds runs past its frames. Many such are an error."""
    frames, shift = np.array([data.num_frames[utt] for utt in utts]), data.frame_shift
    over = ends / shift > frames + _OVERSHOOT_FRAMES
    ratio = ends / shift / np.maximum(frames, 1)
    low, middle, high = np.quantile(ratio, [0.1, 0.5, 0.9])
    # An alignment may leave out the closing silence, but that is not half of everything, nor the same share each time.
    same_share = high - low < 0.04 * middle and np.ptp(frames) > 0.3 * frames.max()
    if over.mean() <= _MOST_MISFITS and high > 0.55 and not (same_share and high < 0.9):
        return over
    example = int(over.argmax()) if over.any() else int(np.abs(ratio - middle).argmin())
    remedies = []
    if 0.2 < middle < 0.55:
        step = round_frame_shift(shift / middle)
        remedies.append(f"If it is a chain model's, write the times again with a frame shift of {step:g} s.")
    if middle > 0.45 and not 0.97 < middle < 1.03:
        step = round_frame_shift(shift * middle)
        remedies.append(f"If the features have a frame shift of {step:g} s, write that in {data.path / 'frame_shift'}.")
    remedies.append("Check that it was made for these features, and that recording times come with a segments file.")
    raise InputError(
        f"The times in {ali} do not fit the features: {utts[example]} is aligned to {ends[example]:.2f} s, but has "
        f"{frames[example]} frames of {shift:g} s. {' '.join(remedies)}"
    )


def check_one_phone_at_a_time(ali: Ali, batch: Alignment) -> None:
    """Two alignments of one utterance in a file would have its frames counted twice."""
    phones = batch.phones
    overlap = np.minimum(phones.end[:-1], phones.end[1:]) - phones.start[1:]
    rows = np.flatnonzero(overlap > _ROUNDING_SECONDS)
    rows = rows[~np.isin(rows + 1, phones.offsets)]
    shorter = np.minimum(phones.end[rows] - phones.start[rows], phones.end[rows + 1] - phones.start[rows + 1])
    rows = rows[2 * overlap[rows] > shorter]
    if len(rows):
        row = rows[0]
        first, second = (phones.symbols[label] for label in phones.label[row : row + 2])
        raise InputError(
            f"{ali}: {batch.keys[phones.owner[row]]} has both {first} and {second} at {phones.start[row + 1]:g} s. "
            "Keep one alignment of each utterance, with one phone at a time."
        )


def check_named(ali: Ali, labels: Iterable[str]) -> None:
    """Among bare numbers, silence and word positions would pass for phones."""
    if all(label.isdecimal() for label in labels):
        raise InputError(
            f"{ali} has numbers for phones. Name them with --lang or --phone-table, "
            "or keep the numbers and give the silent ones as --silence-phones."
        )


def check_phones(ali: Ali, data: DataDir, utts: Sequence[str], tokens: Tokens, inventory: PhoneSet) -> None:
    """Labels are words when they are long, and very many, spelled like words, or those of the transcripts."""
    if not inventory.is_speech.any():
        raise InputError(f"{ali} holds only silence: {' '.join(inventory.phones[:10])}. Check --silence-phones.")
    rows = np.flatnonzero(tokens.counts)
    rows = rows[:: len(rows) // 200 + 1]
    sample = tokens.take(rows)
    speech = inventory.is_speech[sample.phone]
    if not speech.any() or np.median(sample.length[speech]) * data.frame_shift < _WORD_SECONDS:
        return
    text = data.lenient_text
    words = {word for row in rows.tolist() for word in text.get(utts[row], "").casefold().split()}
    is_word = np.array([phone.casefold() in words for phone in inventory.phones])
    is_spelled = np.array([phone.isascii() and phone.isalpha() and len(phone) > 4 for phone in inventory.phones])
    said = sample.phone[speech]
    if is_word[said].mean() > 0.8 or is_spelled[said].mean() > 0.05 or len(inventory.phones) > _MOST_LONG_PHONES:
        raise words_for_phones(ali, [inventory.phones[phone] for phone in said[:3]])


def words_for_phones(ali: Ali, labels: Sequence[str]) -> InputError:
    return InputError(
        f"{ali} seems to hold words ({', '.join(labels)}, ...), and phones are needed. "
        "Give the Kaldi alignment directory, a CTM from ali-to-phones --ctm-output, or the phone tier with --tier."
    )
