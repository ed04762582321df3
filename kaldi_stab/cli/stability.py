from typing import Annotated, Any, Literal

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import RARE, AliAndOut, Data, ali_and_out, analysis, comma_list, print_summary

Unit = Annotated[
    Literal["phone", "state", "triphone"], Option(help="What each compared model stands for.", rich_help_panel=RARE)
]


@analysis
def stability(
    data: Data,
    paths: AliAndOut,
    phones: Annotated[str | None, Option(metavar="A,B", help="The phones to analyse. By default, all speech.")] = None,
    speakers: Annotated[str | None, Option(metavar="5,10,20", help="Numbers of speakers in one set.")] = None,
    tokens: Annotated[str | None, Option(metavar="10,100", help="Occurrences of the phone from each speaker.")] = None,
    mixtures: Annotated[str, Option(metavar="1,6", help="Numbers of Gaussians in a model.")] = "1",
    group_by: Annotated[str | None, Option(metavar="NAME", help="Also analyse each group of spk2NAME.")] = None,
    subsets: Annotated[
        int | None,
        Option(
            metavar="N", help="Sets of different speakers to compare: 5, or 2 in a tiny corpus.", rich_help_panel=RARE
        ),
    ] = None,
    repeats: Annotated[
        int | None,
        Option(
            metavar="N", help="Draws of each design: 20, or 3 for mixtures and full covariances.", rich_help_panel=RARE
        ),
    ] = None,
    covariance: Annotated[
        Literal["diag", "full"], Option(help="The covariance of each Gaussian.", rich_help_panel=RARE)
    ] = "diag",
    precision: Annotated[
        float, Option(metavar="SD", help="The sampling error allowed in the overlap of mixtures.", rich_help_panel=RARE)
    ] = 0.002,
    unit: Unit = "phone",
    phone_classes: Annotated[
        str | None,
        Option(
            metavar="SET|FILE",
            help="arpabet, timit, ipa, sampa, none, or lines of a phone and its class.",
            rich_help_panel=RARE,
        ),
    ] = None,
    target_bound: Annotated[
        float | None,
        Option(metavar="B", help="List the phones whose overlap, out of 0.5, is below this.", rich_help_panel=RARE),
    ] = None,
    max_hours: Annotated[
        float, Option(metavar="H", help="Refuse a grid that needs more hours of one core.", rich_help_panel=RARE)
    ] = 1,
    **options: Any,
) -> None:
    """Find the phones whose models depend most on who was recorded.

    \b
    Example:
      kaldi-stab stability data/train exp/tri1_ali exp/stability
      kaldi-stab stability --phones AH,S --speakers 5,10,20 --mixtures 1,6 data/train train.ctm exp/stability
    """
    found = api.stability(
        data,
        *ali_and_out(paths),
        phones=comma_list(phones, str, "--phones"),
        speakers=comma_list(speakers, int, "--speakers"),
        tokens=comma_list(tokens, int, "--tokens"),
        mixtures=comma_list(mixtures, int, "--mixtures"),
        subsets=subsets,
        repeats=repeats,
        covariance=covariance,
        precision=precision,
        unit=unit,
        group_by=group_by,
        phone_classes=phone_classes,
        target_bound=target_bound,
        max_hours=max_hours,
        **options,
    )
    print_summary(found.summary)
