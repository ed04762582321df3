"""How often each phone would occur if the speakers read other text than the pilot's."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from kaldi_stab.acoustic.corpus_text import Spelling
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.phones import make_inventory
from kaldi_stab.corpus.prompts import count_prompt_phones
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.corpus.units import state_name
from kaldi_stab.errors import InputError
from kaldi_stab.formats.user_table import TableMatcher, nfc
from kaldi_stab.notes import Notes

_LEAST_KNOWN_SHARE = 0.8  # of the prompts' phone tokens, or the lexicon is in another phone set


def count_in_prompts(corpus: Corpus, lexicon: Path, prompts: Path, spelling: Spelling, notes: Notes) -> Counter[str]:
    """The prompts' speech phones, under the corpus's names for them."""
    written, unknown = count_prompt_phones(lexicon, prompts)
    if unknown:
        notes.add("Words of the prompts that the lexicon lacks, left out", next(iter(unknown)), unknown.total())
    phone_map = None if written.keys() <= set(corpus.phones) else spelling.phone_map
    # The user's tables were checked against the alignment, and a lexicon has no silence to match them.
    phone_set = make_inventory(list(written), spelling.silence_phones, spelling.lang, phone_map, matcher=TableMatcher())
    counts: Counter[str] = Counter()
    for phone, count in zip(phone_set.phone_of_label, written.values(), strict=True):
        if phone_set.is_speech[phone]:
            counts[phone_set.phones[phone]] += count
    spoken = list(compress(corpus.phones, corpus.is_speech))
    if sum(counts[phone] for phone in spoken) <= _LEAST_KNOWN_SHARE * counts.total():
        strange = [phone for phone in written if phone not in spoken]
        raise InputError(
            f"{lexicon} has phones such as {' '.join(strange[:3])}, but the alignment has {' '.join(spoken[:3])}. "
            "Give the pilot's lexicon, or join the two with --phone-map."
        )
    return counts


def prompt_rates(
    corpus: Corpus, counts: Counter[str], wanted: Sequence[str] | None, by_state: bool, notes: Notes
) -> dict[str, float]:
    """Each phone's or state's tokens per minute, if the prompts are read at the pilot's pace."""
    wanted = [nfc(phone) for phone in wanted or ()]
    missing = [phone for phone in wanted or compress(corpus.phones, corpus.is_speech) if not counts[phone]]
    if wanted and len(missing) == len(wanted):
        raise InputError("The text of --prompts holds none of --phones. Give other phones or other prompts.")
    notes.add("Phones that the prompts never ask for, left out of the plan", " ".join(missing[:8]), len(missing))
    pace = np.count_nonzero(corpus.is_speech[corpus.tokens.phone]) / (corpus.seconds.sum() / 60)
    rates = {phone: float(pace * counts[phone] / counts.total()) for phone in sorted(wanted or counts) if counts[phone]}
    if by_state:
        return {state_name(phone, state): rate for phone, rate in rates.items() for state in range(STATES)}
    return rates
