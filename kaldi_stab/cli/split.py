from typing import Annotated, Any

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Ali, Data, Out, analysis, print_summary


@analysis
def split(
    data: Data,
    ali: Ali,
    out: Out,
    test: Annotated[
        str, Option(metavar="SIZE", help="10%, 2h, 30m, 90s or a count of utterances, to about a speaker.")
    ],
    dev: Annotated[str | None, Option(metavar="SIZE", help="The size of a development set, if one is wanted.")] = None,
    **options: Any,
) -> None:
    """Write train, dev and test directories that share no speaker, with dev and test like the whole.

    \b
    Example:
      kaldi-stab split --test 10% --dev 10% data/all exp/tri1_ali data/split
    """
    print_summary(api.split(data, ali, out, test=test, dev=dev, **options).summary)
