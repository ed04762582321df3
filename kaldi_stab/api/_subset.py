"""The part of a data directory that a list names."""

from dataclasses import dataclass
from pathlib import Path

from kaldi_stab.api._paths import StrPath
from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.data_dir_writer import write_subset
from kaldi_stab.formats.kaldi.table import read_ids
from kaldi_stab.notes import Notes
from kaldi_stab.output import output_folder
from kaldi_stab.report.record import make_record, write_results


@dataclass(frozen=True)
class Subset:
    utts: list[str]
    summary: list[str]


def subset(data: StrPath, out: StrPath, *, utt_list: StrPath) -> Subset:
    """Write the utterances of `data` that stand in the first column of `utt_list` as the data directory `out`."""
    source, listed, notes = read_data_dir(Path(data)), read_ids(Path(utt_list)), Notes()
    utts = sorted(utt for utt in listed if utt in source.utt2spk)
    unknown = [utt for utt in listed if utt not in source.utt2spk]
    if not utts:
        has = f"ids such as {unknown[0]}" if unknown else "no ids"
        raise InputError(
            f"{utt_list} has {has}, but {data} has utterances such as {min(source.utt2spk)}. List some of those."
        )
    if unknown:
        notes.add(f"Listed ids that {data} lacks, skipped", unknown[0], len(unknown))
    speakers = len({source.utt2spk[utt] for utt in utts})
    summary = [f"Kept {len(utts):,} of {len(source.utt2spk):,} utterances, from {speakers:,} speakers.", *notes.lines()]
    with output_folder("subset", Path(out), [source.path, Path(utt_list)]) as stage:
        write_subset(stage, source, utts)
        record = make_record("subset", {"data": data}, {"utt_list": utt_list})
        write_results(stage, record, summary, {"skipped": {"utterance": unknown}})
    return Subset(utts, summary)
