"""Features computed on the spot, for a data directory that has audio and no feats.scp."""

from dataclasses import replace
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.features.mfcc import MfccConfig
from kaldi_stab.formats.kaldi.data_dir import MFCC_CONFIG, DataDir
from kaldi_stab.formats.kaldi.options import read_config
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.formats.text import write_lines
from kaldi_stab.importers.audio_corpus import AudioCorpus
from kaldi_stab.importers.audio_features import extract_features
from kaldi_stab.importers.samples import by_recording, recording_values, saved_channel
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes

_COMPUTED = ("feats.scp", "cmvn.scp", "utt2num_frames", "utt2dur", "frame_shift", "feature_kind", "conf", MFCC_CONFIG)


class _WithScratchFeatures(DataDir):
    """Reads what concerns the features from a scratch folder. Subsets copy only the directory's own tables."""

    def __init__(self, path: Path, folder: Path, utt2spk: dict[str, str]) -> None:
        super().__init__(path)
        self._folder = folder
        self.utt2spk = utt2spk

    def file(self, name: str) -> Path:
        return (self._folder if name in _COMPUTED else self.path) / name


def with_features(
    data: DataDir, folder: Path, runner: Runner, notes: Notes, *, snip_edges: bool = True, like: DataDir | None = None
) -> DataDir:
    """`data` itself if it has features or no audio, and otherwise a view of it with MFCCs that are kept in `folder`.

    The folder must not exist yet, or be empty. Utterances that give no frame are noted, and are not in the view.
    Give `snip_edges=False` for labels whose times were not counted in Kaldi's frames, such as TextGrids.
    The other options are those that `like` has saved, if any, so that the two directories can be compared.
    """
    if data.file("feats.scp").is_file() or not (data.path / "wav.scp").is_file():
        return data
    segments = data.recording_parts
    values = recording_values(data, by_recording(segments))
    corpus = AudioCorpus(values, segments, {"utt2spk": data.utt2spk}, is_cut=data.segments is not None)
    saved = _saved_config(like) if like else None
    config = replace(saved or MfccConfig(), snip_edges=snip_edges, channel=saved_channel(data))
    (folder / MFCC_CONFIG).parent.mkdir(parents=True)
    extraction = extract_features(corpus, config, folder, folder, runner.nj, notes, may_lower_rate=True)
    if saved and (rate := extraction.config.sample_frequency) != saved.sample_frequency:
        raise InputError(
            f"{data.path} has audio at {rate:g} Hz, but the features to compare it with are of "
            f"{saved.sample_frequency:g} Hz audio. Make both with kaldi-stab import-audio --mfcc-config, "
            f"and --sample-frequency={rate:g} in that file."
        )
    write_lines(folder / MFCC_CONFIG, extraction.config.lines())
    for name, table in extraction.tables.items():
        write_table(folder / name, table)
    write_lines(folder / "frame_shift", [f"{extraction.config.step:g}"])
    utt2spk = {utt: speaker for utt, speaker in data.utt2spk.items() if utt in extraction.tables["utt2spk"]}
    return _WithScratchFeatures(data.path, folder, utt2spk)


def _saved_config(data: DataDir) -> MfccConfig | None:
    path = data.file(MFCC_CONFIG)
    return MfccConfig().overruled_by(read_config(path)) if path.is_file() else None
