from pathlib import Path
from typing import Annotated, Any

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import RARE, AliAndOut, Data, ali_and_out, analysis, comma_list, print_summary
from kaldi_stab.cli.stability import Unit


@analysis
def plan(
    data: Data,
    paths: AliAndOut,
    speaker_cost: Annotated[float, Option(metavar="C", help="The cost of finding and setting up one speaker.")] = 20,
    minute_cost: Annotated[float, Option(metavar="C", help="The cost of recording and transcribing a minute.")] = 1,
    money: Annotated[float | None, Option(metavar="C", help="Give the best design for this sum.")] = None,
    target_gain: Annotated[
        str | None, Option(metavar="20%", help="Give the cheapest design for this fall in phone error.")
    ] = None,
    speakers: Annotated[str | None, Option(metavar="50,100", help="Numbers of speakers to forecast.")] = None,
    minutes: Annotated[str | None, Option(metavar="1,5", help="Minutes from each speaker to forecast.")] = None,
    target_bound: Annotated[
        float | None,
        Option(
            metavar="B", help="Give the cheapest design for this model overlap, such as 0.49.", rich_help_panel=RARE
        ),
    ] = None,
    prompts: Annotated[
        Path | None,
        Option(metavar="FILE", help="The text to be read, to forecast its phones' overlap.", rich_help_panel=RARE),
    ] = None,
    phones: Annotated[
        str | None, Option(metavar="A,B", help="Forecast the overlap of only these phones.", rich_help_panel=RARE)
    ] = None,
    tokens: Annotated[
        str | None,
        Option(metavar="10,100", help="Tokens from each speaker at which to forecast overlap.", rich_help_panel=RARE),
    ] = None,
    unit: Unit = "phone",
    **options: Any,
) -> None:
    """Forecast the fall in phone error that more speakers or minutes will buy.

    \b
    Example:
      kaldi-stab plan --speaker-cost 40 --minute-cost 1.5 --lexicon lexicon.txt data/pilot exp/plan
      kaldi-stab plan --target-gain 15% data/pilot exp/pilot_ali exp/plan
    """
    found = api.plan(
        data,
        *ali_and_out(paths),
        speaker_cost=speaker_cost,
        minute_cost=minute_cost,
        money=money,
        target_gain=target_gain,
        target_bound=target_bound,
        speakers=comma_list(speakers, int, "--speakers"),
        minutes=comma_list(minutes, float, "--minutes"),
        tokens=comma_list(tokens, int, "--tokens"),
        phones=comma_list(phones, str, "--phones"),
        prompts=prompts,
        unit=unit,
        **options,
    )
    print_summary(found.summary)
