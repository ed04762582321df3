from typing import Annotated, Any

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Data, Out, aligner, print_summary


@aligner
def cut(
    data: Data,
    out: Out,
    seconds: Annotated[float, Option(metavar="S", help="About how long a piece is to be.")] = 2.5,
    **options: Any,
) -> None:
    """Cut long utterances at word ends, so that select can choose the best parts.

    OUT is a data directory of the pieces, without the long pauses. Give it to select, with OUT/phones.ctm as ALI.

    \b
    Example:
      kaldi-stab cut --lexicon lexicon.txt data/train data/pieces
    """
    print_summary(api.cut(data, out, seconds=seconds, **options).summary)
