from pathlib import Path
from typing import Annotated

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Data, Out, print_summary


def subset(
    data: Data,
    out: Out,
    utt_list: Annotated[Path, Option(metavar="FILE", help="The utterances to keep, in the first column.")],
) -> None:
    """Write the listed utterances as a data directory.

    \b
    Example:
      kaldi-stab subset --utt-list data/train_5pc/utt_list data/train_hires data/train_hires_5pc
    """
    print_summary(api.subset(data, out, utt_list=utt_list).summary)
