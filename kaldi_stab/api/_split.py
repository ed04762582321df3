"""Training, development and test sets that share no speaker and no recording."""

from dataclasses import dataclass
from typing import Unpack

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import open_session
from kaldi_stab.corpus.budget import parse_budget
from kaldi_stab.corpus.load import NO_FRAMES
from kaldi_stab.formats.alignment_source import AliLike
from kaldi_stab.formats.kaldi.data_dir_writer import write_subset
from kaldi_stab.formats.text import write_lines
from kaldi_stab.report.split import LEFT_OUT_FILE, describe_split
from kaldi_stab.splitting.pool import make_pool
from kaldi_stab.splitting.profiles import profile_speakers
from kaldi_stab.splitting.split import LEFT_OUT, TRAIN, draw_parts, size_targets


@dataclass(frozen=True)
class Split:
    parts: dict[str, list[str]]  # the utterances of train, test and, if asked for, dev
    summary: list[str]
    left_out: list[str]  # to keep the parts' sentences apart


def split(
    data: StrPath,
    ali: AliLike | None,
    out: StrPath,
    *,
    test: str | int,
    dev: str | int | None = None,
    disjoint_text: bool = False,
    **options: Unpack[CorpusOptions],
) -> Split:
    """Write `out`/train, `out`/test and `out`/dev, of whole speakers, with test and dev like the whole corpus.

    A size is "10%", "2h", "30m", "90s" or a number of utterances, and is met to about a speaker. With `disjoint_text`
    no sentence is in two parts either, for which some utterances are left out.
    """
    sizes = {"test": test} if dev is None else {"test": test, "dev": dev}
    for part, size in sizes.items():
        parse_budget(size, 1, f"--{part}")  # before the long read
    settings = {**sizes, "disjoint_text": disjoint_text}
    with open_session("split", {"data": data, "ali": ali}, out, settings, options) as session:
        corpus = session.load(data, ali).originals()
        corpus.require_speakers()
        pool = make_pool(corpus, session.runner)
        targets = size_targets(pool, sizes)
        profiles = profile_speakers(corpus, session.runner)
        measures = profiles.measures.pooled(pool.group_of_speaker[pool.speaker_numbers(corpus.speakers)], pool.groups)
        part_of = draw_parts(pool, measures, targets, session.seed, disjoint_text)

        if unjudged := pool.speakers_in(measures.weights == 0):
            session.notes.add("Speakers with no aligned utterance, put in train", unjudged[0], len(unjudged))
        if unmeasured := [utt for why, utts in corpus.skipped.items() if why != NO_FRAMES for utt in utts]:
            what = "Utterances left out of the measuring only, which still go with their speaker"
            session.notes.add(what, unmeasured[0], len(unmeasured))
        parts = {part: pool.utterances(part_of == part) for part in (TRAIN, *sizes)}
        for part, utts in parts.items():
            write_subset(session.stage / part, corpus.data, utts, session.notes)
        left_out = pool.utterances(part_of == LEFT_OUT)
        if disjoint_text:
            write_lines(session.stage / LEFT_OUT_FILE, left_out)
        summary = session.report("Split", *describe_split(pool, part_of, list(parts), corpus.speakers, profiles))
    return Split(parts, summary, left_out)
