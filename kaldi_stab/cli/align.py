from pathlib import Path
from typing import Annotated, Any

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Data, Out, aligner, print_summary


@aligner
def align(
    data: Data,
    out: Out,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="Use the model of an earlier align, and do not train one.")
    ] = None,
    **options: Any,
) -> None:
    """Find the times of the words and phones, with a model trained on the corpus itself.

    \b
    Example:
      kaldi-stab align --lexicon lexicon.txt data/train exp/ali
      kaldi-stab align --model exp/ali data/dev exp/ali_dev
    """
    print_summary(api.align(data, out, model=model, **options).summary)
