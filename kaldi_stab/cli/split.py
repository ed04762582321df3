from typing import Annotated, Any

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import AliAndOut, Data, ali_and_out, analysis, print_summary


@analysis
def split(
    data: Data,
    paths: AliAndOut,
    test: Annotated[
        str, Option(metavar="SIZE", help="The test set's size: 10%, 2h, 30m, 90s or a number of utterances.")
    ],
    dev: Annotated[str | None, Option(metavar="SIZE", help="The size of a development set, if one is wanted.")] = None,
    disjoint_text: Annotated[
        bool, Option("--disjoint-text", help="Let no sentence be in two parts. This leaves some utterances out.")
    ] = False,
    **options: Any,
) -> None:
    """Make training and test sets that share no speaker and no recording.

    \b
    Example:
      kaldi-stab split --test 10% --dev 10% data/all data/split
    """
    ali, out = ali_and_out(paths)
    print_summary(api.split(data, ali, out, test=test, dev=dev, disjoint_text=disjoint_text, **options).summary)
