"""What import-htk and import-audio share: finishing the data directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kaldi_stab.formats.kaldi.data_dir import key_kind, keys_by_kind
from kaldi_stab.formats.kaldi.data_dir_writer import write_data_dir
from kaldi_stab.notes import Notes

Tables = Mapping[str, Mapping[str, object]]


@dataclass(frozen=True)
class Imported:
    utterances: int
    speakers: int
    seconds: float
    summary: list[str]


def finish(
    stage: Path,
    out: Path,
    tables: Tables,
    frame_shift: float,
    features: str,
    notes: Notes,
    remarks: Sequence[str] = (),
    *,
    any_order: bool = False,
) -> Imported:
    """Writes the tables, cut to the utterances of utt2spk, which are those that got features."""
    utt2spk, segments = tables["utt2spk"], tables.get("segments")
    keys = keys_by_kind(utt2spk, {utt: str(segments[utt]).split()[0] for utt in utt2spk} if segments else None)
    kept = {
        name: {key: value for key, value in table.items() if key in keys[key_kind(name) or ""]}
        for name, table in tables.items()
    }
    write_data_dir(stage, {name: table for name, table in kept.items() if table}, frame_shift, any_order=any_order)
    utts, speakers, seconds = len(utt2spk), len(keys["spk"]), sum(float(str(s)) for s in kept["utt2dur"].values())
    counts = f"{utts:,} utterance{'s' * (utts > 1)}, {speakers:,} speaker{'s' * (speakers > 1)}"
    summary = [
        f"Wrote {out}: {counts}, {seconds / 3600:.2f} h.",
        f"Features: {features}, every {frame_shift * 1000:g} ms.",
        *remarks,
        *notes.lines(),
    ]
    if speakers == utts > 1:
        summary.append("Each utterance has its own speaker. To analyse speakers, give --speaker-regex or --utt2spk.")
    return Imported(utts, speakers, seconds, summary)
