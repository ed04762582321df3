from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kaldi_stab import api
from kaldi_stab.cli.import_htk import SpeakerMask, SpeakerRegex, Utt2Spk
from kaldi_stab.cli.shared import Nj, Out, Tier, print_summary


def import_audio(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A folder of audio, a manifest or a wav.scp.")],
    out: Out,
    textgrids: Annotated[Path | None, Option(metavar="DIR", help="The TextGrids, if not with the audio.")] = None,
    tier: Tier = None,
    transcript_suffix: Annotated[
        str | None, Option(metavar="SUFFIX", help="How the transcripts' names end, if not in .lab or .txt.")
    ] = None,
    speaker_folder: Annotated[
        int | None, Option(metavar="N", help="The speaker is the Nth folder above each file; 1 is its own folder.")
    ] = None,
    speaker_regex: SpeakerRegex = None,
    speaker_mask: SpeakerMask = None,
    utt2spk: Utt2Spk = None,
    mfcc_config: Annotated[Path | None, Option(metavar="FILE", help="Options of compute-mfcc-feats.")] = None,
    channel: Annotated[int | None, Option(metavar="N", help="The audio channel to use, counted from 0.")] = None,
    nj: Nj = None,
) -> None:
    """Make a data directory from audio and transcripts, or from a manifest.

    \b
    Examples:
      kaldi-stab import-audio recordings data/corpus
      kaldi-stab import-audio cv-corpus/en/validated.tsv data/corpus
      kaldi-stab import-audio --textgrids mfa_output recordings data/corpus
    """
    result = api.import_audio(
        source,
        out,
        textgrids=textgrids,
        tier=tier,
        transcript_suffix=transcript_suffix,
        speaker_folder=speaker_folder,
        speaker_regex=speaker_regex,
        speaker_mask=speaker_mask,
        utt2spk=utt2spk,
        mfcc_config=mfcc_config,
        channel=channel,
        nj=nj,
    )
    print_summary(result.summary)
