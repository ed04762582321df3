from typing import Annotated, Any

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Ali, Data, Out, analysis, print_summary


@analysis
def variation(
    data: Data,
    ali: Ali,
    out: Out,
    components: Annotated[int, Option(metavar="N", help="Principal components to report.")] = 10,
    **options: Any,
) -> None:
    """Find what varies between speakers, and rank outlying speakers and utterances.

    \b
    Example:
      kaldi-stab variation data/train exp/tri1_ali exp/variation
    """
    print_summary(api.variation(data, ali, out, components=components, **options).summary)
