"""An audio corpus written as a data directory that Kaldi accepts, and would compute the same features from."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.features.mfcc import MfccConfig
from kaldi_stab.formats.kaldi.data_dir import MFCC_CONFIG, Segment, key_kind
from kaldi_stab.formats.kaldi.options import read_config
from kaldi_stab.formats.kaldi.segments import LABEL_NAMES
from kaldi_stab.formats.kaldi.wav_scp import one_channel_value, scp_value
from kaldi_stab.formats.manifest import ROW_KEYS
from kaldi_stab.formats.text import write_lines
from kaldi_stab.importers.audio_corpus import AudioCorpus
from kaldi_stab.importers.audio_features import Extraction, extract_features
from kaldi_stab.importers.imported import Imported, Tables, finish
from kaldi_stab.notes import Notes

_SIDES = "AB"  # the only channels that reco2file_and_channel may name


def write_audio_dir(
    corpus: AudioCorpus, stage: Path, out: Path, config_file: Path | None, channel: int | None, nj: int, notes: Notes
) -> Imported:
    config = _config(corpus, config_file, channel)
    if channel is not None and corpus.has_textgrids:
        corpus.segments = {utt: segment._replace(channel=None) for utt, segment in corpus.segments.items()}
    extraction = extract_features(corpus, config, stage, out, nj, notes, may_lower_rate=config_file is None)
    config = extraction.config
    tables: Tables = {**corpus.tables, **_recording_tables(corpus, extraction), **extraction.tables}
    if corpus.manifest:
        corpus.manifest.write(stage, (corpus.tables[ROW_KEYS].get(utt, "") for utt in tables["utt2spk"]))
    (stage / MFCC_CONFIG).parent.mkdir()
    # With segments, wav.scp has already picked each channel.
    write_lines(stage / MFCC_CONFIG, (replace(config, channel=-1) if corpus.is_cut else config).lines())
    description = f"{config.num_ceps} MFCCs of {config.sample_frequency:g} Hz audio"
    remarks = list(corpus.remarks)
    if corpus.has_textgrids and config.snip_edges:
        lag = (config.frame_length - config.frame_shift) / 2
        remarks.append(f"With --snip-edges=true from {config_file}, frames lie {lag:g} ms late against the TextGrids.")
    elif corpus.has_textgrids:
        description += " with --snip-edges=false, to line up with the TextGrids"
    return finish(stage, out, tables, config.step, description, notes, remarks, any_order=corpus.any_order)


def _config(corpus: AudioCorpus, config_file: Path | None, channel: int | None) -> MfccConfig:
    # Only without snipping is frame k centred on the time from k to k + 1 frame shifts, as TextGrids count it.
    config = MfccConfig(snip_edges=not corpus.has_textgrids)
    if config_file:
        config = config.overruled_by(read_config(config_file))
    if channel is None:
        return config
    if channel < 0:
        raise InputError(f"--channel is {channel}. Channels count from 0.")
    return replace(config, channel=channel)


def _recording_tables(corpus: AudioCorpus, extraction: Extraction) -> dict[str, dict[str, str]]:
    """wav.scp, reco2dur and any segments."""
    values = {
        name: scp_value(corpus.audio[name], recording.coding) if corpus.has_files else corpus.audio[name]
        for name, recording in extraction.recordings.items()
    }
    durations = {name: str(round(recording.seconds, 7)) for name, recording in extraction.recordings.items()}
    tables = {"wav.scp": values, "reco2dur": durations}
    if not corpus.is_cut:
        return tables
    segments = {}
    for utt in extraction.tables["utt2spk"]:
        segment = corpus.segments[utt]
        end = extraction.recordings[segment.recording].seconds if segment.end == math.inf else segment.end
        channel = max(extraction.config.channel, 0) if segment.channel is None else segment.channel
        segments[utt] = segment._replace(end=end, channel=channel)
    tables |= {name: dict(table) for name, table in corpus.tables.items() if key_kind(name) == "reco"}
    names = _separate_channels(tables, segments, extraction)
    tables["segments"] = {
        utt: f"{names[recording, channel or 0]} {_time(start)} {_time(end)}"
        for utt, (recording, start, end, channel) in segments.items()
    }
    return tables


def _separate_channels(
    tables: dict[str, dict[str, str]], segments: dict[str, Segment], extraction: Extraction
) -> dict[tuple[str, int], str]:
    """Makes a recording of each channel in use, as Kaldi's scripts need, in the recordings' tables. Gives their ids."""
    used: dict[str, set[int]] = defaultdict(set)
    for segment in segments.values():
        used[segment.recording].add(segment.channel or 0)
    is_split = any(len(channels) > 1 for channels in used.values())
    if is_split:
        tables.setdefault(LABEL_NAMES, {name: name for name in used})
    files = tables.get("reco2file_and_channel", {})
    values, names, sides = dict(tables["wav.scp"]), {}, {}
    for name, channels in used.items():
        recording = extraction.recordings[name]
        for channel in channels:
            side = _SIDES[channel] if channel < len(_SIDES) else str(channel + 1)
            new_name = names[name, channel] = f"{name}-{side}" if len(channels) > 1 else name
            if new_name != name and new_name in used:
                raise InputError(f"Channel {channel} of {name} would get the id of {new_name}. Rename that recording.")
            for table in tables.values():
                if name in table:
                    table[new_name] = table[name]
            if recording.channels > 1:
                tables["wav.scp"][new_name] = one_channel_value(values[name], recording.coding, channel)
            file_and_side = files.get(name, "").split() or [name]
            sides[new_name] = files[name] if new_name == name and name in files else f"{file_and_side[0]} {side}"
    if is_split and max(map(max, used.values())) < len(_SIDES):
        tables["reco2file_and_channel"] = sides
    return names


def _time(seconds: float) -> str:
    return np.format_float_positional(round(seconds, 7), min_digits=2)
