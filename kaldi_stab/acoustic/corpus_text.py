"""A corpus's transcripts in the recogniser's phones: by a lexicon, by a lang directory, or by their letters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE, NOISE, model_phones
from kaldi_stab.acoustic.transcripts import Transcripts
from kaldi_stab.acoustic.vocabulary import SpelledText, spell_text
from kaldi_stab.corpus.checks import MAX_LABELS
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.phones import make_inventory
from kaldi_stab.corpus.spelling import Speller
from kaldi_stab.errors import InputError
from kaldi_stab.formats.lexicon import LANG_LEXICON, Lexicon, read_lang_lexicon, read_lexicon
from kaldi_stab.formats.user_table import TableMatcher

_MOST_UNKNOWN = 0.5  # of the running words
_MOST_FOREIGN = 0.1  # of the running phones


@dataclass(frozen=True)
class Spelling:
    """How words are said, and what the phones count as."""

    lexicon: Lexicon | None  # None for letters
    source: Path | None = None  # for messages
    lang: Path | None = None
    silence_phones: Sequence[str] | None = None
    phone_map: Path | None = None


@dataclass(frozen=True)
class CorpusText:
    phones: tuple[str, ...]  # the model's
    number_of: dict[str, int]  # each phone of the lexicon that the model has, to its number there
    words: list[str]  # the vocabulary
    is_unknown: np.ndarray  # (words,)
    transcripts: Transcripts  # one for each row, with no words where DATA has none

    def unknown_words(self) -> Counter[str]:
        counts = np.bincount(self.transcripts.word, minlength=len(self.words)).tolist()
        return Counter({self.words[word]: counts[word] for word in np.flatnonzero(self.is_unknown).tolist()})


def find_lexicon(lexicon: Path | None, lang: Path | None) -> tuple[Lexicon | None, Path | None]:
    """The lexicon that the options give, and its file."""
    if lexicon is not None:
        return read_lexicon(lexicon), lexicon
    if lang is None:
        return None, None
    if not (lang / LANG_LEXICON).is_file():
        raise InputError(f"{lang} has no {LANG_LEXICON} to align by. Run utils/prepare_lang.sh, or give --lexicon.")
    return read_lang_lexicon(lang), lang / LANG_LEXICON


def read_corpus_text(
    corpus: Corpus, spelling: Spelling, known_phones: Sequence[str] = (), *, may_add_phones: bool = True
) -> CorpusText:
    """`known_phones` are the speech phones of an alignment or a model, which the lexicon must mostly share."""
    table = corpus.data.require("text", ())
    spelled = spell_text([table.get(utt, "") for utt in corpus.utts], Speller(spelling.lexicon))
    _check_words(corpus, spelled, spelling)
    labels = spelled.used_phones()
    # The maps may serve an alignment too, so their unused lines are not judged here.
    inventory = make_inventory(labels, spelling.silence_phones, spelling.lang, spelling.phone_map, None, TableMatcher())
    own_phones, own_numbers = model_phones(inventory.phones, inventory.is_speech)
    speech = sorted({*known_phones, *own_phones[FIRST_SPEECH_PHONE:]}) if may_add_phones else known_phones
    phones = (*own_phones[:FIRST_SPEECH_PHONE], *speech)
    if len(phones) > MAX_LABELS:
        raise InputError(
            f"{corpus.data.path / 'text'} is spelled with {len(phones):,} different phones or letters, and the limit "
            f"is {MAX_LABELS:,}. Give a --lexicon with fewer phones."
        )
    name_of = {label: own_phones[own_numbers[p]] for label, p in zip(labels, inventory.phone_of_label, strict=True)}
    if known_phones:
        _check_shared(spelled, name_of, {*phones[:FIRST_SPEECH_PHONE], *known_phones}, spelling)
    numbers = {phone: number for number, phone in enumerate(phones)}
    number_of = {label: numbers[name] for label, name in name_of.items() if name in numbers}
    transcripts, is_unknown = spelled.in_phones(number_of)
    if not (transcripts.pronunciations.phone > NOISE).any():
        raise InputError(f"The words of {corpus.data.path / 'text'} are all silence or noise. Check the lexicon.")
    return CorpusText(phones, number_of, [word.spelling for word in spelled.words], is_unknown, transcripts)


def _check_words(corpus: Corpus, spelled: SpelledText, spelling: Spelling) -> None:
    path = corpus.data.path / "text"
    if not len(spelled.word):
        raise InputError(
            f"{path} has no words for {corpus.utts[0]} or any other utterance. Write the transcripts there."
        )
    is_unknown = np.array([not word.pronunciations for word in spelled.words])[spelled.word]
    if is_unknown.mean() <= _MOST_UNKNOWN:
        return
    example = spelled.words[spelled.word[is_unknown.argmax()]].spelling
    if spelling.lexicon is None:
        raise InputError(
            f"{is_unknown.mean():.0%} of the words of {path}, such as {example}, hold digits or signs, whose letters "
            "do not say how they sound. Write them out, or give --lexicon."
        )
    raise InputError(
        f"{spelling.source} lacks {is_unknown.mean():.0%} of the words of {path}, such as {example}. "
        "Give the lexicon of these transcripts, or none, to align by letters."
    )


def _check_shared(spelled: SpelledText, name_of: dict[str, str], known: set[str], spelling: Spelling) -> None:
    counts: Counter[str] = Counter()
    for word, times in zip(spelled.words, np.bincount(spelled.word).tolist(), strict=True):
        for label in word.pronunciations[0].phones if word.pronunciations else ():
            counts[name_of[label]] += times
    foreign = Counter({phone: count for phone, count in counts.items() if phone not in known})
    if foreign.total() > _MOST_FOREIGN * counts.total():
        raise InputError(
            f"{spelling.source or 'The text'} has phones or letters such as {foreign.most_common(1)[0][0]}, which the "
            f"alignment or model lacks: that has {' '.join(sorted(known)[:5])} and so on. Give the lexicon that it was "
            "made with, or join the two sets with --phone-map."
        )
