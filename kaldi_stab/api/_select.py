"""The utterances to train on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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
from kaldi_stab.formats.kaldi.data_dir_writer import write_subset
from kaldi_stab.formats.kaldi.table import read_ids
from kaldi_stab.formats.text import write_lines
from kaldi_stab.report.select import describe_selection
from kaldi_stab.selection.candidates import Rules
from kaldi_stab.selection.choose import at_random, by_matching, choose, in_order, rows_of
from kaldi_stab.selection.closeness import compare
from kaldi_stab.selection.nearest_centroid import rank_by_pca
from kaldi_stab.speakers.traits import Trait, cross_traits, speaker_traits

MethodName = Literal["match", "pca", "random"]
IdList = StrPath | Iterable[str]  # a list file, a data directory, or the ids themselves
MOST_BUDGETS = 20


@dataclass(frozen=True)
class Selection:
    """`subsets` has each budget's utterances, smallest first, and `folders` their data directories."""

    subsets: list[list[str]]
    folders: list[Path]
    summary: list[str]

    @property
    def utts(self) -> list[str]:
        """Of the only budget, or the largest."""
        return self.subsets[-1]


def select(
    data: StrPath,
    ali: StrPath | None,
    out: StrPath,
    *,
    budget: str | int | Sequence[str | int],
    method: MethodName = "match",
    target: StrPath | None = None,
    target_ali: StrPath | None = None,
    keep: IdList | None = None,
    exclude: IdList | None = None,
    whole_speakers: bool = False,
    speaker_cap: str | int | None = None,
    balance: Sequence[str] = (),
    group_by: Sequence[str] | None = None,
    shard_hours: float = 6.0,
    **options: Unpack[CorpusOptions],
) -> Selection:
    """Write the part of `data` that is most worth training on as the data directory `out`. `ali` may be None.

    A budget is "5%", "2h", "30m", "90s" or a number of utterances. Several give nested subsets in folders of `out`.
    """
    written = [budget] if isinstance(budget, int) else budget.split(",") if isinstance(budget, str) else list(budget)
    keep, exclude = _path_or_ids(keep), _path_or_ids(exclude)
    settings = {
        **{"budget": written, "method": method, "target": target, "target_ali": target_ali, "keep": keep},
        **{"exclude": exclude, "whole_speakers": whole_speakers, "speaker_cap": speaker_cap, "balance": balance},
        **{"group_by": group_by, "shard_hours": shard_hours if method == "match" else None},
    }
    # Ids that came as a Python list are saved with the subset, so that the recorded command can name a file.
    saved = {name: ids for name, ids in (("keep", keep), ("exclude", exclude)) if isinstance(ids, list)}
    settings |= {name: Path(out) / f"{name}_list" if ids else None for name, ids in saved.items()}
    _check_options(method, ali, target, target_ali, group_by, shard_hours)
    _parse_budgets(written, 1)  # before the long read
    files = [target, target_ali, *(given for given in (keep, exclude) if isinstance(given, Path))]
    with open_session("select", {"data": data, "ali": ali}, out, settings, options, files) as session:
        corpus, runner, seed = session.load(data, ali), session.runner, session.seed
        for name, ids in saved.items():
            write_lines(session.stage / f"{name}_list", ids)
        total = sum(corpus.data.durations.values())
        budgets = _parse_budgets(written, total)
        corpus, kept = _apply_lists(corpus.originals(), keep, exclude, session)
        if whole_speakers or speaker_cap is not None:
            corpus.require_speakers()
        groups = _groups(corpus, balance)
        cap = None if speaker_cap is None else parse_budget(speaker_cap, total, "--speaker-cap")

        ranking = None
        if method == "match":
            sample = None if target is None else _load_target(session, corpus, ali, target, target_ali)
            rank = by_matching(corpus, sample, 3600 * shard_hours, runner, seed)
        elif method == "pca":
            ranking = rank_by_pca(corpus, runner, seed, group_by)
            rank = in_order(ranking.order)
        else:
            rank = at_random(seed)
        subsets = choose(corpus, budgets, Rules(whole_speakers, cap, groups.codes), kept, rank, seed)

        names = [budget.name if len(budgets) > 1 else "" for budget in budgets]
        for name, utts in zip(names, subsets, strict=True):
            write_subset(session.stage / name, corpus.data, utts)
        rows = [rows_of(corpus, utts) for utts in subsets]
        comparison = compare(corpus, rows, runner, seed) if corpus.aligned else None
        described = describe_selection(corpus, method, budgets, subsets, comparison, ranking)
        summary = session.report("Selection", *described)
    return Selection([sorted(utts) for utts in subsets], [Path(out) / name for name in names], summary)


def _check_options(
    method: str, ali: object, target: object, target_ali: object, group_by: object, shard_hours: float
) -> None:
    mistakes = {
        f"--method is {method!r}. Give one of {', '.join(get_args(MethodName))}.": method not in get_args(MethodName),
        "--method pca needs an alignment. Give ALI, or use another method.": method == "pca" and ali is None,
        "--target works only with --method match. Leave one of them out.": target and method != "match",
        "--target-ali needs both --target and ALI. Give them, or leave it out.": target_ali and not (target and ali),
        "--group-by works only with --method pca. For equal shares, use --balance.": group_by and method != "pca",
        f"--shard-hours is {shard_hours}. Give a number from 0.05 to 1000.": not 0.05 <= shard_hours <= 1000,
    }
    for message, is_made in mistakes.items():
        if is_made:
            raise InputError(message)


def _parse_budgets(written: Sequence[str | int], total_seconds: float) -> list[Budget]:
    if not 1 <= len(written) <= MOST_BUDGETS:
        raise InputError(f"--budget has {len(written)} amounts. Give from 1 to {MOST_BUDGETS}.")
    budgets = {budget.name: budget for budget in (parse_budget(text, total_seconds) for text in written)}
    if len({budget.counts_utterances for budget in budgets.values()}) > 1:
        raise InputError("--budget mixes durations and numbers of utterances. Give each a unit, as in 2%,5%, or none.")
    return sorted(budgets.values(), key=lambda budget: budget.amount)


def _apply_lists(
    corpus: Corpus, keep: Path | list[str] | None, exclude: Path | list[str] | None, session: Session
) -> tuple[Corpus, set[str]]:
    """The corpus less what is excluded, and the utterances to keep."""
    kept, missing = _listed(corpus, keep)
    if missing:
        raise InputError(
            f"--keep lists {missing[0]}, which {corpus.data.path} lacks ({len(missing):,} such ids). "
            "Join the two sets with utils/combine_data.sh, or take those ids off the list."
        )
    excluded, missing = _listed(corpus, exclude)
    if missing:
        session.notes.add(f"Ids in --exclude that {corpus.data.path} lacks, ignored", missing[0], len(missing))
    if both := kept & excluded:
        raise InputError(f"{min(both)} is in both --keep and --exclude. Take it off one list.")
    if not excluded:
        return corpus, kept
    session.notes.add("Utterances left out by --exclude", min(excluded), len(excluded))
    allowed = np.array([utt not in excluded for utt in corpus.utts])
    if not allowed.any():
        raise InputError(f"--exclude leaves nothing of {corpus.data.path} to choose from. Shorten it.")
    return corpus.take(allowed), kept


def _path_or_ids(given: IdList | None) -> Path | list[str] | None:
    if given is None:
        return None
    return Path(given) if isinstance(given, str | PathLike) else sorted(given)


def _listed(corpus: Corpus, given: Path | list[str] | None) -> tuple[set[str], list[str]]:
    """The utterances that a list names by their id or their speaker's, with their copies; and its unknown ids."""
    if given is None:
        return set(), []
    utt2spk, persons = corpus.data.utt2spk, corpus.persons
    ids = read_ids(given / "utt2spk" if given.is_dir() else given) if isinstance(given, Path) else given
    speakers = set(ids) - utt2spk.keys()
    named = {utt for utt, speaker in utt2spk.items() if speaker in speakers or persons.person_of[utt] in speakers}
    origins = {persons.origin_of[utt] for utt in named | (utt2spk.keys() & ids)}
    unknown = speakers - {*utt2spk.values(), *persons.person_of.values()}
    return {utt for utt in utt2spk if persons.origin_of[utt] in origins}, sorted(unknown)


def _groups(corpus: Corpus, balance: Sequence[str]) -> Trait:
    if not balance:
        return Trait("", ("all",), np.zeros(len(corpus.speakers), np.int64))
    traits, names = (
        {trait.name: trait for trait in speaker_traits(corpus)},
        [balance] if isinstance(balance, str) else balance,
    )
    if unknown := [name for name in names if name not in traits]:
        raise InputError(
            f"--balance: {corpus.data.path} has no speaker table {unknown[0]}. It has {', '.join(traits) or 'none'}."
        )
    return cross_traits([traits[name] for name in names])


def _load_target(
    session: Session, corpus: Corpus, ali: StrPath | None, data: StrPath, own_ali: StrPath | None
) -> Corpus:
    """Its features go through the corpus's pipeline."""
    model = session.options.get("transform_dir") or (ali if ali and Path(ali).is_dir() else None)
    target = session.load(data, own_ali, speaker_map=None, transform_dir=model)
    if target.pipeline != corpus.pipeline:
        raise InputError(
            f"The features of --target {data} ({target.pipeline}) are not those of {corpus.data.path} "
            f"({corpus.pipeline}). Make both with one configuration."
        )
    return target
