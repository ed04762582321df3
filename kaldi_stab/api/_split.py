"""Training, development and test sets that share no speaker."""

from dataclasses import dataclass
from typing import Unpack

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import open_session
from kaldi_stab.corpus.budget import parse_budget
from kaldi_stab.formats.kaldi.data_dir_writer import write_subset
from kaldi_stab.report.split import describe_split
from kaldi_stab.splitting.split import TRAIN, draw_parts, profile_speakers, size_targets


@dataclass(frozen=True)
class Split:
    parts: dict[str, list[str]]  # the utterances of train, test and, if asked for, dev
    summary: list[str]


def split(
    data: StrPath,
    ali: StrPath,
    out: StrPath,
    *,
    test: str | int,
    dev: str | int | None = None,
    **options: Unpack[CorpusOptions],
) -> Split:
    """Write `out`/train, `out`/test and `out`/dev, of whole speakers, with test and dev like the whole corpus.

    A size is "10%", "2h", "30m", "90s" or a number of utterances, and is met to about a speaker.
    """
    sizes = {"test": test} if dev is None else {"test": test, "dev": dev}
    for part, size in sizes.items():
        parse_budget(size, 1, f"--{part}")  # before the long read
    with open_session("split", {"data": data, "ali": ali}, out, sizes, options) as session:
        corpus = session.load(data, ali).originals()
        targets = size_targets(corpus, sizes)
        profiles = profile_speakers(corpus, session.runner)
        part_of = draw_parts(profiles.measures, targets, session.seed)

        person_of, drawn = corpus.persons.person_of, dict(zip(corpus.speakers, part_of, strict=True))
        if unjudged := set(person_of.values()) - drawn.keys():
            session.notes.add("Speakers with no aligned utterance, put in train", min(unjudged), len(unjudged))
        parts: dict[str, list[str]] = {part: [] for part in (TRAIN, *sizes)}
        for utt in sorted(person_of):
            parts[drawn.get(person_of[utt], TRAIN)].append(utt)
        for part, utts in parts.items():
            write_subset(session.stage / part, corpus.data, utts)
        summary = session.report("Split", *describe_split(corpus, profiles, part_of, parts))
    return Split(parts, summary)
