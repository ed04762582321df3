"""Audio, as a folder with TextGrids or as a wav.scp, to a data directory with Kaldi's MFCCs."""

from dataclasses import replace
from pathlib import Path

from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import write_lines
from kaldi_stab.importers.feature_dir import write_feature_tables
from kaldi_stab.importers.imported import Imported, finish
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes
from kaldi_stab.output import output_folder


def import_audio(
    source: StrPath,
    out: StrPath,
    *,
    textgrids: StrPath | None = None,
    tier: str | None = None,
    speaker_mask: str | None = None,
    utt2spk: StrPath | None = None,
    mfcc_config: StrPath | None = None,
    channel: int = 0,
    nj: int | None = None,
) -> Imported:
    """Make the data directory `out`, with MFCCs, from a folder of audio and TextGrids or from a wav.scp.

    `textgrids` is their folder if they are not with the audio. Speakers come from `speaker_mask` or `utt2spk`, else
    from the tiers' names, else from each file's folder. A wav.scp brings the tables that lie beside it.
    """
    try:
        from kaldi_stab.features.mfcc import MfccConfig
        from kaldi_stab.importers.audio_features import corpus_features, lowest_rate
        from kaldi_stab.importers.audio_sources import folder_corpus, scp_corpus
    except ModuleNotFoundError as error:
        raise InputError(f"import-audio needs {error.name}. In the checkout, run: pip install '.[audio]'") from None
    source, out, notes = Path(source), Path(out), Notes()
    grids, speaker_table, config_file = map(optional_path, (textgrids, utt2spk, mfcc_config))
    if channel < 0:
        raise InputError(f"--channel is {channel}. Channels count from 0.")
    scp = source / "wav.scp" if (source / "wav.scp").is_file() else source
    if scp.is_dir():
        corpus = folder_corpus(source, grids, tier, speaker_mask, speaker_table, notes)
    elif grids or tier:
        raise InputError(f"--textgrids and --tier are for a folder of audio, and {scp} is not one. Leave them out.")
    else:
        corpus = scp_corpus(scp, speaker_mask, speaker_table, notes)
    config = MfccConfig.read(config_file) if config_file else MfccConfig()
    config = replace(config, sample_frequency=config.sample_frequency or lowest_rate(list(corpus.audio.values())))
    config.check()
    with output_folder("import-audio", out, [source, scp, grids, speaker_table, config_file]) as stage:
        durations: dict[str, dict[str, float]] = {"utt2dur": {}, "reco2dur": {}}
        features = corpus_features(corpus, config, channel, Runner(nj=nj).nj, durations, notes)
        written = write_feature_tables(stage, out, features, corpus.tables["utt2spk"], notes)
        (stage / "conf").mkdir()
        write_lines(stage / "conf/mfcc.conf", [*config.lines(), f"--channel={channel}"])
        description = f"{config.num_ceps} MFCCs of {config.sample_frequency:g} Hz audio"
        return finish(stage, out, {**corpus.tables, **durations, **written}, config.step, description, notes)
