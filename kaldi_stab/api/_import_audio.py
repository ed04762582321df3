"""Audio, as a folder, a manifest or a wav.scp, to a data directory with Kaldi's MFCCs."""

from pathlib import Path

from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.errors import InputError
from kaldi_stab.importers.audio_corpus import scp_corpus
from kaldi_stab.importers.audio_dir import write_audio_dir
from kaldi_stab.importers.audio_folder import folder_corpus
from kaldi_stab.importers.audio_manifest import find_manifest, manifest_corpus
from kaldi_stab.importers.imported import Imported
from kaldi_stab.importers.speaker_names import SpeakerOptions
from kaldi_stab.jobs.runner import job_count
from kaldi_stab.notes import Notes
from kaldi_stab.output import is_own_file, output_folder


def import_audio(
    source: StrPath,
    out: StrPath,
    *,
    textgrids: StrPath | None = None,
    tier: str | None = None,
    transcript_suffix: str | None = None,
    speaker_mask: str | None = None,
    speaker_regex: str | None = None,
    speaker_folder: int | None = None,
    utt2spk: StrPath | None = None,
    mfcc_config: StrPath | None = None,
    channel: int | None = None,
    nj: int | None = None,
) -> Imported:
    """Make the data directory `out`, with MFCCs, from a folder of audio, a manifest or a wav.scp.

    A folder's transcripts or TextGrids lie beside the audio, unless `textgrids` names another folder. Speakers come
    from `utt2spk` or one of the `speaker_` options, else from the manifest or the tiers' names, else from the paths.
    A wav.scp brings the tables that lie beside it.
    """
    source, out, notes = Path(source), Path(out), Notes()
    grids, speaker_table, config_file = map(optional_path, (textgrids, utt2spk, mfcc_config))
    speakers = SpeakerOptions(speaker_mask, speaker_table, speaker_regex, speaker_folder)
    wants_folder = bool(grids or tier or transcript_suffix)
    listing = source / "wav.scp" if (source / "wav.scp").is_file() else source
    manifest = None if wants_folder else find_manifest(listing)
    if wants_folder and not listing.is_dir():
        raise InputError(
            f"--textgrids, --tier and --transcript-suffix are for a folder of audio, and {listing} is not one. "
            "Leave them out."
        )
    inputs = [source, listing, manifest, grids, speaker_table]
    # The options that the last run saved in `out` are saved again, so a rerun may be given them.
    if config_file and not is_own_file(out, config_file):
        inputs.append(config_file)
    with output_folder("import-audio", out, inputs) as stage:
        if manifest:
            corpus = manifest_corpus(manifest, speakers, notes)
            corpus.remarks.insert(
                0, f"Every subset or split of it will hold a manifest with its own rows of {manifest}."
            )
        elif listing.is_dir():
            corpus = folder_corpus(listing, grids, tier, transcript_suffix, speakers, notes)
        else:
            corpus = scp_corpus(listing, speakers, notes)
        return write_audio_dir(corpus, stage, out, config_file, channel, job_count(nj), notes)
