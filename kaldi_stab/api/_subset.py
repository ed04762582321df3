"""The part of a data directory that a list names."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from kaldi_stab.api._paths import StrPath
from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.data_dir_writer import write_subset
from kaldi_stab.formats.kaldi.table import read_ids
from kaldi_stab.notes import Notes
from kaldi_stab.output import output_folder
from kaldi_stab.report.record import make_record, write_results
from kaldi_stab.report.words import counted


@dataclass(frozen=True)
class WrittenSubset:
    utts: list[str]
    summary: list[str]


def subset(data: StrPath, out: StrPath, *, utt_list: StrPath | Iterable[str]) -> WrittenSubset:
    """Write some utterances of `data` as the data directory `out`.

    `utt_list` is a list of their ids, or a file that has them in its first column.
    """
    notes = Notes()
    given = Path(utt_list) if isinstance(utt_list, str | PathLike) else list(dict.fromkeys(utt_list))
    list_file = given if isinstance(given, Path) else None
    with output_folder("subset", Path(out), [Path(data), list_file]) as stage:
        source = read_data_dir(Path(data))
        listed = read_ids(given) if isinstance(given, Path) else given
        utts = sorted(utt for utt in listed if utt in source.utt2spk)
        unknown = [utt for utt in listed if utt not in source.utt2spk]
        if not utts:
            has = f"ids such as {unknown[0]!r}" if unknown else "no ids"
            raise InputError(
                f"{list_file or 'utt_list'} has {has}, but {data} has utterances such as {min(source.utt2spk)}. "
                "List some of those."
            )
        if unknown:
            notes.add(f"Listed ids that {data} lacks, skipped", unknown[0], len(unknown))
        write_subset(stage, source, utts, notes)
        speakers = len({source.utt2spk[utt] for utt in utts})
        summary = [f"Kept {len(utts):,} of {len(source.utt2spk):,} utterances, from {counted(speakers, 'speaker')}."]
        summary += notes.lines()
        record = make_record("subset", {"data": data}, {"utt_list": list_file or Path(out) / "utt_list"})
        write_results(stage, record, summary, {"skipped": {"utterance": unknown}})
    return WrittenSubset(utts, summary)
