from typing import Any

from kaldi_stab import api
from kaldi_stab.cli.shared import AliAndOut, Data, ali_and_out, analysis, print_summary


@analysis
def audit(data: Data, paths: AliAndOut, **options: Any) -> None:
    """Find wrong transcripts, wrong speakers, bad audio and second copies.

    \b
    Example:
      kaldi-stab audit --lexicon lexicon.txt data/train exp/audit
    """
    ali, out = ali_and_out(paths)
    print_summary(api.audit(data, ali, out, **options).summary)
