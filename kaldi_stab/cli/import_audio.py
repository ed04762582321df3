from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kaldi_stab import api
from kaldi_stab.cli.import_htk import SpeakerMask, Utt2Spk
from kaldi_stab.cli.shared import Nj, Out, Tier, print_summary


def import_audio(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A folder of audio and TextGrids, or a wav.scp.")],
    out: Out,
    textgrids: Annotated[Path | None, Option(metavar="DIR", help="The TextGrids, if not with the audio.")] = None,
    tier: Tier = None,
    speaker_mask: SpeakerMask = None,
    utt2spk: Utt2Spk = None,
    mfcc_config: Annotated[Path | None, Option(metavar="FILE", help="Options of compute-mfcc-feats.")] = None,
    channel: Annotated[int, Option(metavar="N", help="The audio channel to use, counted from 0.")] = 0,
    nj: Nj = None,
) -> None:
    """Make a data directory with MFCCs from audio.

    \b
    Example:
      kaldi-stab import-audio --textgrids mfa_output corpus data/corpus
      kaldi-stab stability data/corpus mfa_output exp/stability
    """
    result = api.import_audio(
        source,
        out,
        textgrids=textgrids,
        tier=tier,
        speaker_mask=speaker_mask,
        utt2spk=utt2spk,
        mfcc_config=mfcc_config,
        channel=channel,
        nj=nj,
    )
    print_summary(result.summary)
