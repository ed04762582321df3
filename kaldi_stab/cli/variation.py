from typing import Annotated, Any

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import AliAndOut, Data, ali_and_out, analysis, print_summary


@analysis
def variation(
    data: Data,
    paths: AliAndOut,
    components: Annotated[int, Option(metavar="N", help="How many principal components to report.")] = 10,
    **options: Any,
) -> None:
    """Find the main ways in which speakers differ, and who stands apart.

    \b
    Example:
      kaldi-stab variation data/train exp/variation
    """
    ali, out = ali_and_out(paths)
    print_summary(api.variation(data, ali, out, components=components, **options).summary)
