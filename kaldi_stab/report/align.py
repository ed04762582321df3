"""What was aligned, what was not, and how well the transcripts fit."""

from collections import Counter

import numpy as np

from kaldi_stab.acoustic.completing import Completion
from kaldi_stab.acoustic.corpus_text import Spelling
from kaldi_stab.acoustic.fit_check import LEAST_INFORMATION
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.report.page import Section
from kaldi_stab.report.tables import Table
from kaldi_stab.report.words import counted, some

_RARE_TOKENS = 20


def describe_alignment(corpus: Corpus, done: Completion, spelling: Spelling) -> tuple[list[str], list[Section]]:
    """`corpus` is as it was before it was aligned."""
    rows, total = done.alignment.rows, len(corpus.data.utt2spk)
    minutes = corpus.seconds[rows].sum() / 60
    length = counted(minutes / 60, "hour") if minutes >= 60 else counted(minutes, "minute")
    answer = [
        f"Aligned {len(rows):,} of {counted(total, 'utterance')} ({len(rows) / total:.1%}), {length} in all, "
        f"by {_means(spelling)}.",
        "The times are in phones.ctm and words.ctm. Give this folder as ALI to any command, or as --model to align.",
    ]
    phones = _phone_table(done)
    names, tokens = phones.columns["phone"], phones.columns["tokens"]
    rare = [name for name, count in zip(names, tokens, strict=True) if count < _RARE_TOKENS]
    about_phones = [f"These have fewer than {_RARE_TOKENS} tokens, so their times are less sure: {some(rare)}."]
    sections = [
        Section("How well the transcripts fit", _about_fit(done), tables=[_fit_table(corpus, done)]),
        Section("Phones", about_phones if rare else (), tables=[phones]),
    ]
    return answer, sections


def self_alignment_remark(before: Corpus, done: Completion, spelling: Spelling) -> str:
    """For an analysis that had to align."""
    count, given = counted(len(done.alignment.rows), "utterance"), int(before.has_tokens.sum())
    if not given:
        return f"No ALI was given, so {count} had to be aligned first, by {_means(spelling)}."
    if spelling.lexicon is None:
        return (
            f"ALI covers only {counted(given, 'utterance')}, and with no lexicon it cannot be extended, so {count} had "
            "to be aligned anew by their letters. Give --lexicon or --lang to keep ALI's phones."
        )
    return f"ALI covers {counted(given, 'utterance')}, so a model trained on those aligned {count} more."


def unknown_word_table(unknown: Counter[str]) -> Table:
    caption = "Words with no pronunciation, the commonest first. Each was aligned as noise."
    return Table.from_rows("unknown_words", caption, ("word", "count"), unknown.most_common())


def _means(spelling: Spelling) -> str:
    return "their letters" if spelling.lexicon is None else f"the pronunciations in {spelling.source}"


def _about_fit(done: Completion) -> list[str]:
    paragraphs = [
        "An utterance's fit is the log-likelihood ratio of its aligned states against a model of any speech, for each "
        "frame. Right transcripts mostly score 2 or more, and wrong ones below 0. The audit command finds faults word "
        "by word."
    ]
    if done.fit is not None:
        paragraphs.append(
            f"In this corpus, hearing a phone removes {done.fit.information:.0%} of the uncertainty about which phone "
            f"it is. Real speech gives 25% to 75%, and an alignment is refused below {LEAST_INFORMATION:.0%}."
        )
    return paragraphs


def _fit_table(corpus: Corpus, done: Completion) -> Table:
    fit = done.alignment.found.fit
    order = np.argsort(fit, kind="stable")
    rows = done.alignment.rows[order]
    columns: dict[str, list[str] | np.ndarray] = {
        "utterance": [corpus.utts[row] for row in rows.tolist()],
        "seconds": corpus.seconds[rows],
        "fit": fit[order].round(2),
    }
    return Table("fit", "Every aligned utterance, the worst fit first.", columns)


def _phone_table(done: Completion) -> Table:
    tokens, phones = done.alignment.found.tokens, done.recogniser.phones
    counts = np.bincount(tokens.phone, minlength=len(phones))
    frames = np.bincount(tokens.phone, tokens.length, len(phones))
    order = FIRST_SPEECH_PHONE + np.argsort(-counts[FIRST_SPEECH_PHONE:], kind="stable")
    order = order[counts[order] > 0]
    milliseconds = 1000 * done.recogniser.front_end.frame_shift * frames[order] / counts[order]
    columns: dict[str, list[str] | np.ndarray] = {
        "phone": [phones[p] for p in order],
        "tokens": counts[order],
        "mean_ms": milliseconds.round(),
    }
    return Table("phones", "Each speech phone's tokens and their mean duration.", columns)
