"""The utterances to train on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal, Unpack, get_args

import numpy as np

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import Session, open_session
from kaldi_stab.corpus.budget import Budget, parse_budget
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment_source import AliLike
from kaldi_stab.formats.kaldi.data_dir_writer import write_subset
from kaldi_stab.formats.kaldi.table import read_ids
from kaldi_stab.formats.text import write_lines
from kaldi_stab.report.select import BudgetOutcome, describe_selection
from kaldi_stab.selection import eligibility
from kaldi_stab.selection.candidates import Pool
from kaldi_stab.selection.check import check_worth
from kaldi_stab.selection.choose import Method, at_random, choose, in_order
from kaldi_stab.selection.contents import compare_with_draws
from kaldi_stab.selection.guessing import Phones, guess_phones
from kaldi_stab.selection.match import Matcher
from kaldi_stab.selection.nearest_centroid import PcaRanking, rank_by_pca
from kaldi_stab.selection.target import describe_target
from kaldi_stab.speakers.traits import cross_traits, speaker_traits

MethodName = Literal["match", "pca", "random"]
IdList = StrPath | Iterable[str]  # a list file, a data directory, or the ids themselves
MOST_BUDGETS = 20


@dataclass(frozen=True)
class Selection:
    """`subsets` has each budget's utterances, smallest first, and `folders` their data directories.

    With `check`, `worths` has each budget's worth and the ends of its 90% interval, or None where it cannot be told.
    """

    subsets: list[list[str]]
    folders: list[Path]
    summary: list[str]
    worths: list[tuple[float, float, float] | None]

    @property
    def utts(self) -> list[str]:
        """Of the only budget, or the largest."""
        return self.subsets[-1]


def select(
    data: StrPath,
    ali: AliLike | None,
    out: StrPath,
    *,
    budget: str | int | Sequence[str | int],
    method: MethodName = "match",
    check: bool = False,
    target: StrPath | None = None,
    target_ali: StrPath | None = None,
    keep: IdList | None = None,
    exclude: IdList | None = None,
    allow_flagged: bool = False,
    whole_speakers: bool = False,
    speaker_cap: str | int | None = None,
    balance: Sequence[str] = (),
    group_by: Sequence[str] | None = None,
    shard_hours: float = 6.0,
    **options: Unpack[CorpusOptions],
) -> Selection:
    """Write the part of `data` that is most worth training on as the data directory `out`. `ali` may be None.

    A budget is "5%", "2h", "30m", "90s" or a number of utterances. Several give nested subsets in folders of `out`.
    `keep` and `exclude` are utterance or speaker ids, or a file or a data directory that lists them.
    """
    written = [budget] if isinstance(budget, int) else budget.split(",") if isinstance(budget, str) else list(budget)
    lists = {"keep": _path_or_ids(keep), "exclude": _path_or_ids(exclude)}
    settings = {
        "budget": written,
        "method": method,
        "check": check,
        "target": target,
        "target_ali": target_ali,
        **{name: _list_file(name, given, Path(out)) for name, given in lists.items()},
        "allow_flagged": allow_flagged,
        "whole_speakers": whole_speakers,
        "speaker_cap": speaker_cap,
        "balance": balance,
        "group_by": group_by,
        "shard_hours": shard_hours if method == "match" else None,
    }
    _check_options(method, check, target, target_ali, group_by, shard_hours)
    _parse_budgets(written, 1)  # before the long read
    files = [target, target_ali, *lists.values()]
    with open_session("select", {"data": data, "ali": ali}, out, settings, options, files) as session:
        runner, seed = session.runner, session.seed
        keep_ids, exclude_ids = (_read_list(name, given, session.stage) for name, given in lists.items())
        corpus = session.read(data, ali) if method == "random" and not check else session.load_partly(data, ali)
        if whole_speakers or speaker_cap is not None:
            corpus.require_speakers()
        kept, excluded = eligibility.apply_lists(corpus, keep_ids, exclude_ids, session.notes)
        corpus, phones = _eligible(session, corpus, method, kept, excluded)
        if (check or method == "pca") and phones is not Phones.ALIGNED:
            option = "--check" if check else "--method pca"
            raise InputError(f"{option} needs an alignment, and most of {data} has none. Give ALI, or add its text.")

        total = sum(corpus.data.durations.values())
        budgets = _parse_budgets(written, total)
        cap = None if speaker_cap is None else parse_budget(speaker_cap, total, "--speaker-cap")
        pool = Pool(corpus, _groups(corpus, balance), whole_speakers, cap)
        users = None if target is None else _load_target(session, corpus, ali, target, target_ali)
        method_for = partial(_method, session, method, phones, users, group_by, shard_hours)
        rank, ranking = method_for(corpus)
        # What is odd in the corpus, such as loud noise, may be just what a target is like.
        checks_sound = _has_features(corpus) and not allow_flagged and target is None
        sound = eligibility.SoundCheck(corpus, runner, seed) if checks_sound else None
        subsets = choose(pool, budgets, kept, rank, seed, sound)
        if sound:
            session.revise(corpus.without(sound.is_flagged, eligibility.POOR_SOUND, session.notes))

        names = [budget.name if len(budgets) > 1 else "" for budget in budgets]
        for name, utts in zip(names, subsets, strict=True):
            write_subset(session.stage / name, corpus.data, utts, session.notes)
        clarity = rank.clarity if isinstance(rank, Matcher) else None
        comparisons = compare_with_draws(pool, budgets, kept, subsets, clarity, seed)
        checks = [
            check_worth(pool, budget, lambda rest: method_for(rest)[0], runner, seed) if check else None
            for budget in budgets
        ]
        outcomes = list(map(BudgetOutcome, budgets, subsets, comparisons, checks))
        summary = session.report("Selection", *describe_selection(pool, method, phones, outcomes, ranking))
    worths = [found.worth() for found in checks if found]
    return Selection([sorted(utts) for utts in subsets], [Path(out) / name for name in names], summary, worths)


def _eligible(
    session: Session, corpus: Corpus, method: MethodName, kept: set[str], excluded: set[str]
) -> tuple[Corpus, Phones]:
    """The rows to choose among, and where their phones come from."""
    corpus, phones = eligibility.originals_of(corpus), Phones.ALIGNED
    if _has_features(corpus):
        corpus = eligibility.without_junk(corpus, kept, excluded, session.runner, session.notes)
    if eligibility.is_mostly_transcribed(corpus, kept | excluded):
        corpus = eligibility.without_unaligned(corpus, kept | excluded, session.notes)
    elif method == "match":
        corpus, phones = guess_phones(corpus, session.runner, session.seed)
    else:
        phones = Phones.UNKNOWN
    session.revise(corpus)
    allowed = ~eligibility.rows_among(corpus, excluded)
    if not allowed.any():
        raise InputError(f"--exclude leaves nothing usable of {corpus.data.path} to choose from. Shorten it.")
    return corpus.take(allowed), phones


def _has_features(corpus: Corpus) -> bool:
    """A random draw can do without them."""
    return corpus.data.file("feats.scp").is_file()


def _method(
    session: Session,
    name: MethodName,
    phones: Phones,
    users: Corpus | None,
    group_by: Sequence[str] | None,
    shard_hours: float,
    corpus: Corpus,
) -> tuple[Method, PcaRanking | None]:
    runner, seed = session.runner, session.seed
    if name == "random":
        return at_random(seed), None
    if name == "pca":
        ranking = rank_by_pca(corpus, runner, seed, group_by)
        return in_order(ranking.order), ranking
    target = None if users is None else describe_target(corpus, users, runner, seed)
    return Matcher(corpus, phones is not Phones.ALIGNED, target, 3600 * shard_hours, runner, seed), None


def _check_options(
    method: str, check: bool, target: object, target_ali: object, group_by: object, shard_hours: float
) -> None:
    if method not in get_args(MethodName):
        raise InputError(f"--method is {method!r}. Give one of {', '.join(get_args(MethodName))}.")
    if target and method != "match":
        raise InputError("--target works only with --method match. Leave one of them out.")
    if target_ali and not target:
        raise InputError("--target-ali needs --target. Give that too, or leave it out.")
    if target and check:
        raise InputError("--check tests on the corpus's own speakers, so it cannot judge --target. Leave one out.")
    if group_by and method != "pca":
        raise InputError("--group-by works only with --method pca. For equal shares, use --balance.")
    if not 0.05 <= shard_hours <= 1000:
        raise InputError(f"--shard-hours is {shard_hours}. Give a number from 0.05 to 1000.")


def _parse_budgets(written: Sequence[str | int], total_seconds: float) -> list[Budget]:
    if not 1 <= len(written) <= MOST_BUDGETS:
        raise InputError(f"--budget has {len(written)} amounts. Give from 1 to {MOST_BUDGETS}.")
    budgets = {budget.name: budget for budget in (parse_budget(text, total_seconds) for text in written)}
    if len({budget.counts_utterances for budget in budgets.values()}) > 1:
        raise InputError("--budget mixes durations and numbers of utterances. Give each a unit, as in 2%,5%, or none.")
    return sorted(budgets.values(), key=lambda budget: budget.amount)


def _path_or_ids(given: IdList | None) -> Path | list[str]:
    return Path(given) if isinstance(given, str | PathLike) else sorted(() if given is None else given)


def _list_file(name: str, given: Path | list[str], out: Path) -> Path | None:
    """Ids that came from Python are saved with the subset, so that the recorded command can name a file."""
    if isinstance(given, Path):
        return given
    return out / f"{name}_list" if given else None


def _read_list(name: str, given: Path | list[str], stage: Path) -> list[str]:
    if isinstance(given, Path):
        return read_ids(given / "utt2spk" if given.is_dir() else given)
    if saved := _list_file(name, given, stage):
        write_lines(saved, given)
    return given


def _groups(corpus: Corpus, balance: Sequence[str]) -> np.ndarray:
    """(speakers,) the group of each."""
    if not balance:
        return np.zeros(len(corpus.speakers), np.int64)
    traits = {trait.name: trait for trait in speaker_traits(corpus)}
    names = [balance] if isinstance(balance, str) else balance
    if unknown := [name for name in names if name not in traits]:
        raise InputError(
            f"--balance: {corpus.data.path} has no speaker table {unknown[0]}. It has {', '.join(traits) or 'none'}."
        )
    return cross_traits([traits[name] for name in names]).codes


def _load_target(
    session: Session, corpus: Corpus, ali: AliLike | None, data: StrPath, own_ali: StrPath | None
) -> Corpus:
    """Its features go through the corpus's pipeline."""
    is_folder = isinstance(ali, str | PathLike) and Path(ali).is_dir()
    model = session.options.get("transform_dir") or (ali if is_folder else None)
    target = session.read(data, own_ali, speaker_map=None, transform_dir=model)
    if target.pipeline != corpus.pipeline or target.data.frame_shift != corpus.data.frame_shift:
        raise InputError(
            f"The features of --target {data} ({target.pipeline}, every {target.data.frame_shift:g} s) are not those "
            f"of {corpus.data.path} ({corpus.pipeline}, every {corpus.data.frame_shift:g} s). "
            "Make both with one configuration."
        )
    return target
