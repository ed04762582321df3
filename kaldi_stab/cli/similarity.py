from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from kaldi_stab import api
from kaldi_stab.cli.shared import RARE, Data, ali_and_out, analysis, print_summary

_PATHS_HELP = "An alignment, any second corpus, and where to write. With no ALI, the command aligns DATA by itself."


@analysis
def similarity(
    data: Data,
    paths: Annotated[list[Path], Argument(metavar="[ALI [DATA2 ALI2]] OUT", help=_PATHS_HELP)],
    margin: Annotated[float, Option(metavar="B", help="The least model overlap, out of 0.5, for sharing data.")] = 0.45,
    partner_margin: Annotated[
        float,
        Option(
            metavar="B",
            help="The margin for phones that have one name or are each other's nearest.",
            rich_help_panel=RARE,
        ),
    ] = 0.37,
    lang2: Annotated[
        Path | None, Option(metavar="DIR", help="--lang for the second corpus, if it differs.", rich_help_panel=RARE)
    ] = None,
    phone_table2: Annotated[
        Path | None, Option(metavar="FILE", help="--phone-table for the second corpus.", rich_help_panel=RARE)
    ] = None,
    **options: Any,
) -> None:
    """Find the phones that can share data, in one corpus or across two.

    \b
    Example:
      kaldi-stab similarity data/zulu exp/zulu_ali data/xhosa exp/xhosa_ali exp/similarity
    """
    if len(paths) not in (1, 2, 4):
        raise BadParameter("give DATA OUT, DATA ALI OUT, or DATA ALI DATA2 ALI2 OUT.")
    data2 = ali2 = None
    if len(paths) == 4:
        data2, ali2 = paths[1:3]
        paths = [paths[0], paths[-1]]
    ali, out = ali_and_out(paths)
    found = api.similarity(
        data,
        ali,
        out,
        data2=data2,
        ali2=ali2,
        lang2=lang2,
        phone_table2=phone_table2,
        margin=margin,
        partner_margin=partner_margin,
        **options,
    )
    print_summary(found.summary)
