"""Who speaks each utterance, and which utterances are copies of one another."""

import re
from dataclasses import dataclass
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.formats.kaldi.table import read_table

_SPEED_PREFIX = re.compile(r"^sp\d\.\d+-")


@dataclass(frozen=True)
class Persons:
    """Both tables cover every utterance of the data directory."""

    person_of: dict[str, str]
    origin_of: dict[str, str]  # the same for an utterance and its perturbed copies


def find_persons(data: DataDir, speaker_map: Path | None = None) -> Persons:
    uniq = data.table("utt2uniq") or {}
    origin_of = {utt: _SPEED_PREFIX.sub("", uniq.get(utt, utt)) for utt in data.utt2spk}
    stated = read_table(speaker_map) if speaker_map else {}
    plain = {speaker: _SPEED_PREFIX.sub("", speaker) for speaker in set(data.utt2spk.values())}
    if speaker_map and stated.keys().isdisjoint([*plain, *plain.values()]):
        raise InputError(
            f"{speaker_map} names none of the speakers of {data.path}, such as {min(plain)}. "
            "Write a speaker id and its person on each line."
        )
    named = {speaker: stated.get(speaker, stated.get(base, base)) for speaker, base in plain.items()}
    # Speakers who share an origin are one person, who takes a stated name if there is one, or else the plainest.
    persons, parent = set(stated.values()), {name: name for name in named.values()}

    def root(name: str) -> str:
        while parent[name] != name:
            name = parent[name]
        return name

    first_speaker: dict[str, str] = {}
    for utt, speaker in data.utt2spk.items():
        other = first_speaker.setdefault(origin_of[utt], speaker)
        if other != speaker:
            kept, joined = sorted(
                map(root, (named[speaker], named[other])), key=lambda n: (n not in persons, len(n), n)
            )
            parent[joined] = kept
    person = {speaker: root(name) for speaker, name in named.items()}
    return Persons({utt: person[speaker] for utt, speaker in data.utt2spk.items()}, origin_of)
