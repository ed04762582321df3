"""The utterances of a manifest: NeMo's, Hugging Face's or Common Voice's."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.audio import read_audio_header
from kaldi_stab.formats.kaldi.data_dir_writer import kaldi_gender
from kaldi_stab.formats.manifest import ROW_KEYS, SUFFIXES, Row, read_manifest
from kaldi_stab.formats.text import byte_lines
from kaldi_stab.formats.user_table import nfc
from kaldi_stab.importers.audio_corpus import AudioCorpus, Clip, clips_corpus
from kaldi_stab.importers.speaker_names import SpeakerOptions, infer_speakers, speaker_id
from kaldi_stab.notes import Notes

# The names that a column may have. A row's first that is filled counts.
_AUDIO = ("audio_filepath", "file_name", "path", "audio", "audio_path", "wav_filename", "wav", "file", "filename")
_TEXT = ("text", "sentence", "transcription", "transcript", "normalized_text", "wrd")
_SPEAKER = ("speaker", "speaker_id", "client_id", "spk_id")
_TRAITS = {"gender": ("gender", "sex"), "age": ("age",), "accent": ("accent", "accents")}
_NOT_STATED = ("", "na", "n/a", "nan", "none", "null", "unknown", "do_not_wish_to_say")
_FOLDER_MANIFESTS = {"metadata.jsonl": b"file_name", "metadata.csv": b"file_name", "validated.tsv": b"client_id"}
_ROUNDING = 0.1  # seconds by which a stated duration may fall short of its file and still mean all of it


def find_manifest(source: Path) -> Path | None:
    """The source if it is a manifest, or the one that describes a Hugging Face or Common Voice folder."""
    if source.is_dir():
        for name, column in _FOLDER_MANIFESTS.items():
            if (source / name).is_file() and column in b"".join(byte_lines(source / name)[:1]):
                return source / name
        return None
    if source.name.endswith(".jsonl.gz"):
        raise InputError(f"{source} is compressed. Unpack it or, if it is lhotse's, run lhotse kaldi export on it.")
    return source if source.suffix.lower() in SUFFIXES else None


def manifest_corpus(path: Path, speaker_options: SpeakerOptions, notes: Notes) -> AudioCorpus:
    manifest = read_manifest(path)
    rows, clips = _rows_with_audio(path, manifest.rows, notes)
    files = [clip.file for clip in clips]
    speakers = speaker_options.stated(files, notes)
    remarks: list[str] = []
    if speakers is None and any(clip.speaker for clip in clips):
        if unnamed := [row.line for row, clip in zip(rows, clips, strict=True) if not clip.speaker]:
            raise InputError(
                f"{path}:{unnamed[0]}: the row names no speaker, though others do ({len(unnamed)} such rows). "
                "Fill it in, or give --utt2spk."
            )
        speakers = [clip.speaker for clip in clips]
    elif speakers is None:
        speakers, remarks = infer_speakers(_below_common_folder(files), [clip.text for clip in clips])
    corpus = clips_corpus([clip._replace(speaker=name) for clip, name in zip(clips, speakers, strict=True)], notes)
    corpus.tables[ROW_KEYS] = {utt: row.key for utt, row in zip(corpus.segments, rows, strict=True)}
    corpus.tables |= _speaker_tables(rows, speakers, notes)
    corpus.manifest, corpus.remarks = manifest, remarks
    return corpus


def _field(row: Row, names: Sequence[str]) -> str:
    for name in names:
        value = row.fields.get(name)
        if isinstance(value, dict):  # Hugging Face's audio column
            value = value.get("path")
        if isinstance(value, float) and value.is_integer():  # pandas makes floats of a column with gaps
            value = int(value)
        if value is not None and (text := str(value).strip()):
            return text
    return ""


def _rows_with_audio(path: Path, rows: list[Row], notes: Notes) -> tuple[list[Row], list[Clip]]:
    named = [file for row in rows if (file := _field(row, _AUDIO))]
    if not named:
        has = ", ".join(list(rows[0].fields)[:12]) if rows else "no rows"
        raise InputError(
            f"{path} names no audio: it has {has[:200]}. Give it a column {', '.join(_AUDIO[:3])} or audio."
        )
    folder = path.absolute().parent
    roots = [str(folder), str(folder / "clips"), str(Path.cwd())]
    kept: dict[tuple[object, ...], tuple[Row, Clip]] = {}
    for row in rows:
        file = _field(row, _AUDIO)
        found = _locate(file, roots)
        if found is None:
            notes.add("Rows whose audio file does not exist, skipped", f"{file or 'none named'} on line {row.line}")
            continue
        clip = _clip(row, file.replace("\\", "/"), found, f"{path}:{row.line}")
        earlier, _ = kept.setdefault((found, clip.start, clip.end, clip.channel), (row, clip))
        if earlier is not row and earlier.fields == row.fields:
            notes.add("Repeated rows, skipped", f"line {row.line}")
        elif earlier is not row:
            raise InputError(
                f"{path}:{row.line}: {file} is also on line {earlier.line}. "
                "Keep one of the rows, or give each an offset and a duration in seconds."
            )
    if not kept:
        raise InputError(
            f"{path} names {named[0]}, and neither that nor any other of its audio files exists. "
            "A relative path counts from the manifest's folder, its clips folder or the current folder."
        )
    return [row for row, _ in kept.values()], [clip for _, clip in kept.values()]


def _locate(file: str, roots: list[str]) -> str | None:
    # os.path, since pathlib would take several times as long over a million rows.
    for root in roots:
        for name in dict.fromkeys((file, file.replace("\\", "/"))):
            if os.path.isfile(path := os.path.join(root, name.removeprefix("./"))):  # noqa: PTH113, PTH118
                return path
    return None


def _clip(row: Row, file: str, path: str, where: str) -> Clip:
    """As in NeMo, the row stands for `duration` seconds from `offset`. Elsewhere a duration may be in any unit."""
    clip = Clip(file, path, speaker_id(_field(row, _SPEAKER)), text=_field(row, _TEXT))
    if "offset" not in row.fields and "audio_filepath" not in row.fields:
        return clip
    start, duration = (_seconds(row, name, where) for name in ("offset", "duration"))
    end = start + duration if duration else math.inf
    if start == 0 and duration and (header := read_audio_header(path)) and end >= header.seconds - _ROUNDING:
        end = math.inf
    return clip._replace(start=start, end=end)


def _seconds(row: Row, name: str, where: str) -> float:
    text = _field(row, [name]) or "0"
    try:
        if 0 <= float(text) < 1e7:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"{where}: the {name} is {text[:40]!r}. Give a number of seconds, such as 1.5.")


def _below_common_folder(files: list[str]) -> list[str]:
    """The folders that all the files share say nothing of their speakers."""
    common_start = os.path.commonprefix(files)  # noqa: RUF071
    shared = common_start.rfind("/") + 1
    return [file[shared:] for file in files]


def _speaker_tables(rows: list[Row], speakers: list[str], notes: Notes) -> dict[str, dict[str, str]]:
    """Each speaker's commonest gender, age and accent. A speaker who states none has no line."""
    tables = {}
    for trait, names in _TRAITS.items():
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for row, speaker in zip(rows, speakers, strict=True):
            value = re.sub(r"\s+", "_", nfc(_field(row, names)))
            if value.lower() not in _NOT_STATED:
                votes[speaker][(kaldi_gender(value) or value) if trait == "gender" else value] += 1
        if mixed := [speaker for speaker, counts in votes.items() if len(counts) > 1]:
            notes.add(f"Speakers whose rows differ in {trait}, given the commonest", mixed[0], len(mixed))
        tables[f"spk2{trait}"] = {speaker: counts.most_common(1)[0][0] for speaker, counts in votes.items()}
    # Kaldi demands m or f for every speaker, and utils/fix_data_dir.sh drops the speakers who lack a line.
    genders = tables["spk2gender"]
    if genders and (others := sorted({speaker for speaker in speakers if genders.get(speaker) not in ("m", "f")})):
        tables["spk2stated_gender"] = tables.pop("spk2gender")
        what = "Speakers stated as neither male nor female, so that spk2stated_gender takes the place of spk2gender"
        notes.add(what, others[0], len(others))
    return tables
