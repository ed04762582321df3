from pathlib import Path
from typing import Annotated, Any

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Ali, Data, Out, analysis, comma_list, print_summary
from kaldi_stab.cli.stability import Phones, Speakers, TargetBound, Tokens, Unit


@analysis
def plan(
    data: Data,
    ali: Ali,
    out: Out,
    speaker_cost: Annotated[float, Option(metavar="C", help="To find and set up one speaker.")] = 20,
    minute_cost: Annotated[float, Option(metavar="C", help="To record and transcribe one minute.")] = 1,
    target_bound: TargetBound = 0.49,
    money: Annotated[float | None, Option(metavar="C", help="Give the best design for this sum instead.")] = None,
    lexicon: Annotated[Path | None, Option(metavar="FILE", help="The lexicon.txt for --prompts.")] = None,
    prompts: Annotated[Path | None, Option(metavar="FILE", help="The text to be read, for its phones' rates.")] = None,
    phones: Phones = None,
    speakers: Speakers = None,
    tokens: Tokens = None,
    minutes: Annotated[str | None, Option(metavar="1,5", help="Minutes of speech from each speaker.")] = None,
    unit: Unit = "phone",
    **options: Any,
) -> None:
    """From a pilot corpus, tell how many speakers to record and for how long.

    \b
    Example:
      kaldi-stab plan --speaker-cost 40 --minute-cost 1.5 data/pilot exp/pilot_ali exp/plan
    """
    found = api.plan(
        data,
        ali,
        out,
        phones=comma_list(phones, str, "--phones"),
        speakers=comma_list(speakers, int, "--speakers"),
        tokens=comma_list(tokens, int, "--tokens"),
        minutes=comma_list(minutes, float, "--minutes"),
        target_bound=target_bound,
        speaker_cost=speaker_cost,
        minute_cost=minute_cost,
        money=money,
        lexicon=lexicon,
        prompts=prompts,
        unit=unit,
        **options,
    )
    print_summary(found.summary)
