from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import RARE, AliAndOut, Data, ali_and_out, analysis, comma_list, print_summary

_BUDGET = "How much to choose: 5%, 2h, 30m, 90s or a number of utterances. 2%,5% gives nested subsets."
_METHOD = "match seeks the best training set, pca the speech nearest to the centroids, and random draws by --seed."
_CHECK = "Measure how much random speech the choice is worth, on speakers that are held out."
_TARGET = "A data directory with a few minutes from the intended users. Speakers like them are favoured."
_KEEP = "Utterances or speakers to include, or an earlier subset to grow."
_ALLOW_FLAGGED = "Also choose from utterances that are clipped or very noisy."
_BALANCE = "Give equal shares to the values of spk2gender, spk2age or the like."
_GROUP_BY = "For pca: the spk2* or utt2* tables to group by. The default is spk2gender."
_SHARD_HOURS = "For match: the hours of the shortlist whose features are searched, at about 40 MB each."


@analysis
def select(
    data: Data,
    paths: AliAndOut,
    budget: Annotated[str, Option(metavar="AMOUNT", help=_BUDGET)],
    method: Annotated[Literal["match", "pca", "random"], Option(help=_METHOD)] = "match",
    check: Annotated[bool, Option("--check", help=_CHECK)] = False,
    target: Annotated[Path | None, Option(metavar="DATA2", help=_TARGET)] = None,
    target_ali: Annotated[
        Path | None, Option(metavar="ALI2", help="An alignment of --target.", rich_help_panel=RARE)
    ] = None,
    keep: Annotated[Path | None, Option(metavar="LIST", help=_KEEP)] = None,
    exclude: Annotated[Path | None, Option(metavar="LIST", help="Utterances or speakers to leave out.")] = None,
    allow_flagged: Annotated[bool, Option("--allow-flagged", help=_ALLOW_FLAGGED)] = False,
    whole_speakers: Annotated[bool, Option("--whole-speakers", help="Choose speakers, not utterances.")] = False,
    speaker_cap: Annotated[str | None, Option(metavar="AMOUNT", help="The most to take from one speaker.")] = None,
    balance: Annotated[str | None, Option(metavar="TABLES", help=_BALANCE)] = None,
    group_by: Annotated[str | None, Option(metavar="TABLES", help=_GROUP_BY, rich_help_panel=RARE)] = None,
    shard_hours: Annotated[float, Option(metavar="H", help=_SHARD_HOURS, rich_help_panel=RARE)] = 6.0,
    **options: Any,
) -> None:
    """Choose the utterances to train on, or to transcribe.

    OUT is a data directory, with a report of what the subset has more of than a random draw.

    \b
    Examples:
      kaldi-stab select --budget 5% data/train exp/tri1_ali data/train_5pc
      kaldi-stab select --budget 10h --check --lexicon lexicon.txt data/train data/train_10h
      kaldi-stab select --budget 2h data/untranscribed data/to_transcribe
    """
    ali, out = ali_and_out(paths)
    selection = api.select(
        data,
        ali,
        out,
        budget=budget,
        method=method,
        check=check,
        target=target,
        target_ali=target_ali,
        keep=keep,
        exclude=exclude,
        allow_flagged=allow_flagged,
        whole_speakers=whole_speakers,
        speaker_cap=speaker_cap,
        balance=comma_list(balance, str, "--balance") or (),
        group_by=comma_list(group_by, str, "--group-by"),
        shard_hours=shard_hours,
        **options,
    )
    print_summary(selection.summary)
