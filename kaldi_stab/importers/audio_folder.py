"""A folder of audio, with TextGrids or transcripts."""

from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.audio import SUFFIXES, read_audio_header
from kaldi_stab.formats.file_names import files_by_suffix, path_parts
from kaldi_stab.importers.audio_corpus import AudioCorpus, Clip, clips_corpus
from kaldi_stab.importers.pause_segmentation import Stretch, textgrid_stretches
from kaldi_stab.importers.speaker_names import SpeakerOptions, infer_speakers
from kaldi_stab.importers.transcript_files import read_transcript_files
from kaldi_stab.notes import Notes


def folder_corpus(
    folder: Path,
    grid_folder: Path | None,
    tier: str | None,
    transcript_suffix: str | None,
    speaker_options: SpeakerOptions,
    notes: Notes,
) -> AudioCorpus:
    """An utterance is a whole file, unless its TextGrid is long or has several speakers."""
    found = files_by_suffix(folder)
    files = _audio_files(folder, found, notes)
    grids = (files_by_suffix(grid_folder) if grid_folder else found).get(".textgrid", [])
    if grid_folder and not grids:
        raise InputError(f"--textgrids {grid_folder} holds no TextGrids. Give the aligner's output folder.")
    stretches = textgrid_stretches(grid_folder or folder, grids, files, tier, notes) if grids else {}
    transcripts = read_transcript_files(folder, found, files, transcript_suffix, notes)
    parts = {file: stretches.get(file, [Stretch()]) for file in files}

    root = folder.absolute()
    remarks: list[str] = []
    if stated := speaker_options.stated(files, notes):
        speakers = dict(zip(files, stated, strict=True))
    else:
        unnamed = [file for file in files if not all(stretch.speaker for stretch in parts[file])]
        inferred, remarks = infer_speakers(unnamed, [transcripts.get(file, "") for file in unnamed])
        speakers = dict(zip(unnamed, inferred, strict=True))

    clips = []
    for file, own in parts.items():
        path = f"{root}/{file}"
        has_several = any(stretch.tier_count > 1 for stretch in own)
        is_stereo = has_several and (header := read_audio_header(path)) is not None and header.channels == 2
        for stretch in own:
            if stated:
                speaker = f"{speakers[file]}_{stretch.speaker}" if has_several else speakers[file]
            else:
                speaker = stretch.speaker or speakers[file]
            channel = stretch.stereo_channel if is_stereo else None
            clip = Clip(file, path, speaker, stretch.start, stretch.end, channel, stretch.text)
            clips.append(clip._replace(text=clip.text or transcripts.get(file, "")) if clip.is_whole else clip)
    corpus = clips_corpus(clips, notes)
    if "text" not in corpus.tables and not grids:
        remarks.append(
            "No transcripts were found. Put a .lab or .txt file beside each recording, give --transcript-suffix, "
            "or import a manifest."
        )
    corpus.has_textgrids, corpus.remarks = bool(grids), remarks
    return corpus


def _audio_files(folder: Path, found: dict[str, list[str]], notes: Notes) -> list[str]:
    """Of one recording in several formats, the first in SUFFIXES is taken."""
    by_name: dict[str, str] = {}
    for suffix in SUFFIXES:
        for file in found.get(suffix, []):
            other = by_name.setdefault("/".join(path_parts(file)), file)
            if other == file:
                continue
            if other.rpartition(".")[0] != file.rpartition(".")[0]:
                raise InputError(f"{folder / file} and {folder / other} would get the same id. Rename one.")
            notes.add("Recordings that are also there in another format, skipped", file)
    if not by_name:
        raise InputError(
            f"{folder} holds no audio ({' '.join(SUFFIXES)}). Give a folder that does, a manifest or a wav.scp."
        )
    for suffix in (".m4a", ".aac", ".webm", ".wma", ".amr", ".mp4"):
        if unread := [file for file in found.get(suffix, []) if "/".join(path_parts(file)) not in by_name]:
            notes.add("Files in a format that must first be converted to WAV or FLAC, skipped", unread[0], len(unread))
    return sorted(by_name.values())
