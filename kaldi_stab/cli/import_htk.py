from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Out, print_summary

SpeakerMask = Annotated[
    str | None, Option(metavar="MASK", help="HTK's mask for file names: each % takes a character of the speaker.")
]
SpeakerRegex = Annotated[
    str | None, Option(metavar="REGEX", help="A pattern whose first group finds the speaker in a file's name or path.")
]
Utt2Spk = Annotated[Path | None, Option(metavar="FILE", help="Lines of a file's stem or path, and its speaker.")]


def import_htk(
    scp: Annotated[Path, Argument(metavar="SCP", help="An HTK script list of parameter files.")],
    out: Out,
    speaker_mask: SpeakerMask = None,
    speaker_regex: SpeakerRegex = None,
    utt2spk: Utt2Spk = None,
    words: Annotated[Path | None, Option(metavar="MLF", help="The transcripts, with or without times.")] = None,
) -> None:
    """Make a data directory from HTK parameter files.

    \b
    Example:
      kaldi-stab import-htk --speaker-mask '*/%%%%_*.mfc' --words words.mlf train.scp data/train
    """
    result = api.import_htk(
        scp, out, speaker_mask=speaker_mask, speaker_regex=speaker_regex, utt2spk=utt2spk, words=words
    )
    print_summary(result.summary)
