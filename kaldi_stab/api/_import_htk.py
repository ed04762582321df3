"""HTK parameter files to a data directory."""

from pathlib import Path

from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.importers.htk_import import write_htk_dir
from kaldi_stab.importers.imported import Imported
from kaldi_stab.importers.speaker_names import SpeakerOptions
from kaldi_stab.notes import Notes
from kaldi_stab.output import output_folder


def import_htk(
    scp: StrPath,
    out: StrPath,
    *,
    speaker_mask: str | None = None,
    speaker_regex: str | None = None,
    utt2spk: StrPath | None = None,
    words: StrPath | None = None,
) -> Imported:
    """Make the data directory `out` from the HTK parameter files that the script list `scp` names.

    Speakers come from `speaker_mask`, where each % takes a character of the name, from `speaker_regex` or from the
    table `utt2spk`. `words` is an MLF of transcripts. Files may be compressed and in either byte order.
    """
    scp, out = Path(scp), Path(out)
    speaker_table, words = optional_path(utt2spk), optional_path(words)
    speakers = SpeakerOptions(speaker_mask, speaker_table, speaker_regex)
    with output_folder("import-htk", out, [scp, speaker_table, words]) as stage:
        return write_htk_dir(scp, stage, out, speakers, words, Notes())
