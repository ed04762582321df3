from typing import Annotated, Any, Literal

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Ali, Data, Out, analysis, comma_list, print_summary

Phones = Annotated[str | None, Option(metavar="A,B", help="The phones to analyse. By default, all speech.")]
Speakers = Annotated[str | None, Option(metavar="5,10,20", help="Numbers of speakers in one set.")]
Tokens = Annotated[str | None, Option(metavar="10,100", help="Occurrences of the phone from each speaker.")]
Unit = Annotated[Literal["phone", "state", "triphone"], Option(help="What each model stands for.")]
TargetBound = Annotated[float, Option(metavar="B", help="The bound that counts as enough. Equal models give 0.5.")]


@analysis
def stability(
    data: Data,
    ali: Ali,
    out: Out,
    phones: Phones = None,
    speakers: Speakers = None,
    tokens: Tokens = None,
    mixtures: Annotated[str, Option(metavar="1,6", help="Gaussians in a model.")] = "1",
    subsets: Annotated[
        int | None, Option(metavar="N", help="Sets of different speakers to compare: 5, or 2 in a tiny corpus.")
    ] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="Draws of each cell: 20, or 3 for mixtures and full covariances.")
    ] = None,
    covariance: Annotated[Literal["diag", "full"], Option(help="Of each Gaussian.")] = "diag",
    precision: Annotated[float, Option(metavar="SD", help="Sampling error allowed in a bound of mixtures.")] = 0.002,
    unit: Unit = "phone",
    group_by: Annotated[str | None, Option(metavar="NAME", help="Also analyse each group of spk2NAME.")] = None,
    phone_classes: Annotated[
        str | None,
        Option(metavar="SET|FILE", help="arpabet, timit, ipa, sampa, none, or lines of a phone and its class."),
    ] = None,
    target_bound: TargetBound = 0.49,
    max_hours: Annotated[float, Option(metavar="H", help="Refuse a grid that needs more hours of one core.")] = 1,
    **options: Any,
) -> None:
    """Tell whether a corpus has enough data, and whether to add speakers or minutes.

    \b
    Example:
      kaldi-stab stability data/train exp/tri1_ali exp/stability
      kaldi-stab stability --phones AH,S --speakers 5,10,20 --mixtures 1,6 data/train train.ctm exp/stability
    """
    found = api.stability(
        data,
        ali,
        out,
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
