from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Data, analysis, comma_list, print_summary

_PATHS_HELP = "Any alignment, which may be left out; then the data directory to write."


@analysis
def select(
    data: Data,
    paths: Annotated[list[Path], Argument(metavar="[ALI] OUT", help=_PATHS_HELP)],
    budget: Annotated[
        str, Option(metavar="AMOUNT", help="5%, 2h, 30m, 90s or a number of utterances. 2%,5% gives nested subsets.")
    ],
    method: Annotated[
        Literal["match", "pca", "random"],
        Option(help="What trains the best model; Nagórski's nearest to the centroids; or a random draw."),
    ] = "match",
    target: Annotated[Path | None, Option(metavar="DATA2", help="A sample of the intended users, to suit.")] = None,
    target_ali: Annotated[Path | None, Option(metavar="ALI2", help="Its alignment, if there is one.")] = None,
    keep: Annotated[
        Path | None, Option(metavar="LIST", help="Utterances or speakers to include, or an earlier subset to grow.")
    ] = None,
    exclude: Annotated[Path | None, Option(metavar="LIST", help="Utterances or speakers to leave out.")] = None,
    whole_speakers: Annotated[bool, Option("--whole-speakers", help="Choose speakers, not utterances.")] = False,
    speaker_cap: Annotated[str | None, Option(metavar="AMOUNT", help="The most to take from one speaker.")] = None,
    balance: Annotated[
        str | None, Option(metavar="TABLES", help="Give equal shares to the values of spk2gender, spk2age or the like.")
    ] = None,
    group_by: Annotated[
        str | None,
        Option(metavar="TABLES", help="For pca: the spk2* or utt2* tables to group by. [default: spk2gender]"),
    ] = None,
    shard_hours: Annotated[
        float, Option(metavar="H", help="For match: the hours that one job searches, at about 40 MB each.")
    ] = 6.0,
    **options: Any,
) -> None:
    """Choose the utterances to train on, and write them as a data directory.

    \b
    Example:
      kaldi-stab select --budget 5% data/train exp/tri1_ali data/train_5pc
      kaldi-stab select --budget 2h data/untranscribed data/to_transcribe
    """
    if len(paths) > 2:
        raise BadParameter(f"got {len(paths) + 1} paths. Give DATA ALI OUT, or DATA OUT.")
    if len(paths) == 1 and any(next(paths[0].glob(pattern), None) for pattern in ("ali.*.gz", "*.TextGrid", "*.lab")):
        raise BadParameter(f"{paths[0]} holds an alignment, so it cannot be the output. Give OUT after it.")
    selection = api.select(
        data,
        paths[0] if len(paths) == 2 else None,
        paths[-1],
        budget=budget,
        method=method,
        target=target,
        target_ali=target_ali,
        keep=keep,
        exclude=exclude,
        whole_speakers=whole_speakers,
        speaker_cap=speaker_cap,
        balance=comma_list(balance, str, "--balance") or (),
        group_by=comma_list(group_by, str, "--group-by"),
        shard_hours=shard_hours,
        **options,
    )
    print_summary(selection.summary)
