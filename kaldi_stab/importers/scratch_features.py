"""Features computed on the spot, for a data directory that has audio and no feats.scp."""

from pathlib import Path

from kaldi_stab.features.mfcc import MfccConfig
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.formats.text import write_lines
from kaldi_stab.importers.audio_corpus import AudioCorpus
from kaldi_stab.importers.audio_features import extract_features
from kaldi_stab.importers.samples import by_recording, recording_values, saved_channel
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes

_COMPUTED = ("feats.scp", "cmvn.scp", "utt2num_frames", "utt2dur", "frame_shift", "feature_kind", "conf")


class _WithScratchFeatures(DataDir):
    """Reads what concerns the features from a scratch folder. Subsets copy only the directory's own tables."""

    def __init__(self, path: Path, folder: Path, utt2spk: dict[str, str]) -> None:
        super().__init__(path)
        self._folder = folder
        self.utt2spk = utt2spk

    def file(self, name: str) -> Path:
        return (self._folder if name in _COMPUTED else self.path) / name


def with_features(data: DataDir, folder: Path, runner: Runner, notes: Notes, *, snip_edges: bool = True) -> DataDir:
    """`data` itself if it has features or no audio, and otherwise a view of it with MFCCs that are kept in `folder`.

    The folder must not exist yet, or be empty. Utterances that give no frame are noted, and are not in the view.
    Give `snip_edges=False` for labels whose times were not counted in Kaldi's frames, such as TextGrids.
    """
    if data.file("feats.scp").is_file() or not (data.path / "wav.scp").is_file():
        return data
    segments = data.recording_parts
    values = recording_values(data, by_recording(segments))
    corpus = AudioCorpus(values, segments, {"utt2spk": data.utt2spk}, is_cut=data.segments is not None)
    config = MfccConfig(snip_edges=snip_edges, channel=saved_channel(data))
    folder.mkdir(parents=True, exist_ok=True)
    extraction = extract_features(corpus, config, folder, folder, runner.nj, notes, may_lower_rate=True)
    for name, table in extraction.tables.items():
        write_table(folder / name, table)
    write_lines(folder / "frame_shift", [f"{extraction.config.step:g}"])
    utt2spk = {utt: speaker for utt, speaker in data.utt2spk.items() if utt in extraction.tables["utt2spk"]}
    return _WithScratchFeatures(data.path, folder, utt2spk)
