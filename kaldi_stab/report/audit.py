"""What an audit flagged, what else it noticed, and what the corpus is made of."""

import base64
from collections.abc import Mapping

import numpy as np

from kaldi_stab.audit.analysis import Audit
from kaldi_stab.audit.excerpts import Excerpt
from kaldi_stab.audit.make_up import Amounts
from kaldi_stab.audit.transcripts import SpelledBy, State
from kaldi_stab.report.align import unknown_word_table
from kaldi_stab.report.audit_reasons import EXCLUDE, KINDS, SCORE_TEXT, count_kinds, ranking_table, reason
from kaldi_stab.report.page import Section, fragment
from kaldi_stab.report.tables import Table
from kaldi_stab.report.words import counted, some

_NAMED = 3
_LONGEST_TEXT = 600  # characters of a transcript on the page
_UNCHECKED = {
    State.NO_TEXT: "There are no transcripts to check, so only the audio was checked.",
    State.TOO_FEW: "There are too few transcripts to learn what a wrong one looks like, so only the audio was checked.",
    State.TOO_POOR: (
        "The transcripts as a whole do not fit the audio, so single ones could not be judged. Check that the text file "
        "belongs to these recordings, and that any lexicon is for this language."
    ),
}
_LETTERS = (
    "No lexicon was given, so the transcripts were checked by their letters. Where spelling is irregular, as in "
    "English, --lexicon finds more wrong words."
)


def describe_audit(found: Audit, excerpts: Mapping[str, Excerpt]) -> tuple[list[str], list[Section]]:
    """The answer, and the sections of the page."""
    state, verdict = found.transcripts.state, _verdict(found)
    if state is not State.CHECKED:
        verdict.insert(0 if state is State.TOO_POOR else len(verdict), _UNCHECKED[state])
    elif found.transcripts.spelled_by is SpelledBy.LETTERS:
        verdict.append(_LETTERS)
    answer = [*verdict, *_speaker_sentences(found), *_word_sentences(found), _make_up_sentence(found.make_up.speakers)]
    return answer, [_flagged_section(found, excerpts), _make_up_section(found), _words_section(found)]


def _verdict(found: Audit) -> list[str]:
    ranking, durations = found.ranking, found.corpus.data.durations
    total, flagged = len(ranking.names), len(ranking.flagged)
    if not flagged:
        what = "the" if found.transcripts.state is State.CHECKED else "the audio of the"
        return [f"No fault was found in {what} {counted(total, 'utterance')}."]
    minutes = sum(durations[utt] for utt in ranking.flagged) / 60
    kinds = ", ".join(f"{kind} ({count:,})" for kind, count in count_kinds(ranking.findings))
    return [
        f"{flagged:,} of the {counted(total, 'utterance')} ({flagged / total:.1%}, {counted(minutes, 'minute')}) "
        f"{'is' if flagged == 1 else 'are'} flagged: {kinds}.",
        f"The worst is {ranking.flagged[0]}: {reason(ranking.findings[0])}.",
        f"Correct what you can, or leave them out by giving {EXCLUDE} to select --exclude.",
    ]


def _speaker_sentences(found: Audit) -> list[str]:
    if not (pairs := found.same_persons):
        return []
    first, second = pairs[0].speakers
    others = f", as may {counted(len(pairs) - 1, 'other pair')} in same_person.tsv" if len(pairs) > 1 else ""
    return [f"Speakers {first} and {second} may be one person{others}. If so, join them with --speaker-map."]


def _word_sentences(found: Audit) -> list[str]:
    transcripts, sentences = found.transcripts, []
    if misfits := [misfit.word for misfit in transcripts.misfit_words]:
        sentences.append(
            f"The pronunciation of {counted(len(misfits), 'word')} hardly ever fits the audio: "
            f"{some(misfits, _NAMED)}. See misfit_words.tsv."
        )
    if unknown := transcripts.unknown_words:
        names = some([word for word, _ in unknown.most_common()], _NAMED)
        sentences.append(
            f"No pronunciation is known for {counted(len(unknown), 'word')}, which could not be checked: {names}. "
            "See unknown_words.tsv."
        )
    return sentences


def _make_up_sentence(speakers: Amounts) -> str:
    count, total = len(speakers.names), speakers.seconds.sum()
    opening = f"The corpus has {total / 3600:,.2f} h from {counted(count, 'speaker')}."
    if count == 1:
        return opening
    held = np.sort(speakers.seconds)[::-1].cumsum() / total
    half = np.searchsorted(held, 0.5) + 1
    largest = f"{opening} The largest, {speakers.names[speakers.seconds.argmax()]}, holds {held[0]:.1%} of it"
    return f"{largest}, and the largest {half:,} hold half." if half > 1 else f"{largest}."


def _flagged_section(found: Audit, excerpts: Mapping[str, Excerpt]) -> Section:
    ranking, text = found.ranking, found.corpus.data.lenient_text
    rows = [
        (utt, round(score, 1), KINDS[finding.fault], reason(finding), text.get(utt, "")[:_LONGEST_TEXT])
        for utt, score, finding in zip(ranking.names, ranking.scores.tolist(), ranking.findings, strict=False)
    ]
    audio = {utt: (round(own.start, 2), base64.b64encode(own.wav).decode()) for utt, own in excerpts.items()}
    paragraphs = [SCORE_TEXT]
    if rows:
        paragraphs.append(
            "The worst of each kind come first, and can be played. The page holds that audio, so share it as you would "
            "the recordings."
            if audio
            else "Nothing can be played here, because wav.scp leads to no audio."
        )
    html = fragment("audit_list.html", rows=rows, audio=audio, kinds=count_kinds(ranking.findings)) if rows else None
    return Section("Flagged utterances", paragraphs, html, tables=[ranking_table("utterances", ranking, shown=0)])


def _make_up_section(found: Audit) -> Section:
    speakers, total = found.make_up.speakers, found.make_up.speakers.seconds.sum()

    def rows(amounts: Amounts) -> list[tuple]:
        columns = (
            amounts.names,
            amounts.speakers,
            amounts.utterances,
            amounts.seconds / 3600,
            (100 * amounts.seconds / total).round(2),
            amounts.flagged,
            (100 * amounts.flagged / amounts.utterances.clip(1)).round(2),
        )
        return list(zip(*columns, strict=True))

    header = "utterances", "hours", "speech_percent", "flagged", "flagged_percent"
    by_speaker = [(name, *rest) for name, _, *rest in sorted(rows(speakers), key=lambda row: -row[3])]
    by_group = [(table, *row) for table, amounts in found.make_up.tables.items() for row in rows(amounts)]
    pairs = [(*pair.speakers, pair.distance) for pair in found.same_persons]
    tables = [
        Table.from_rows("groups", "Each group of speakers.", ("table", "value", "speakers", *header), by_group),
        Table.from_rows("speakers", "Each speaker, the largest first.", ("speaker", *header), by_speaker),
        Table.from_rows(
            "same_person",
            "Speaker ids that may be one person. A distance of 1 is usual between a speaker and the most alike other.",
            ("speaker", "other_speaker", "distance"),
            pairs,
        ),
    ]
    text = (
        f"In the whole corpus, {speakers.flagged.sum() / speakers.utterances.sum():.2%} of the utterances are flagged. "
        "An unusual voice or accent is not a fault, so listen before you drop a group that is flagged far more often."
    )
    return Section("Who the speech comes from", [text], tables=tables)


def _words_section(found: Audit) -> Section:
    utts = found.corpus.utts
    rows = [
        (own.word, " ".join(own.phones), own.tokens, round(100 * own.bad_share), utts[own.example])
        for own in found.transcripts.misfit_words
    ]
    caption = "Words whose pronunciation hardly ever fits the audio, with an utterance in which it does not."
    misfits = Table.from_rows("misfit_words", caption, ("word", "phones", "count", "misfit_percent", "example"), rows)
    unknown = unknown_word_table(found.transcripts.unknown_words)
    text = [] if rows or len(unknown) else ["No word was found to lack a pronunciation, or to have a wrong one."]
    if found.transcripts.state is not State.CHECKED or found.transcripts.spelled_by is SpelledBy.ALIGNMENT:
        text = ["Pronunciations were not checked. That needs --lexicon, and transcripts that fit the audio."]
    return Section("The lexicon", text, tables=[misfits, unknown])
