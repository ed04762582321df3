"""Who speaks each utterance. One person may have several speaker ids."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from kaldi_stab.corpus.copies import find_origins, hold_out_groups, without_speed
from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.formats.user_table import TableMatcher, loose_id, read_user_table
from kaldi_stab.notes import Notes


@dataclass(frozen=True)
class Persons:
    """Both tables cover every utterance of the data directory."""

    person_of: dict[str, str]
    origin_of: dict[str, str]  # the plainest utterance that is the same speech: itself, unless it is a copy


def find_persons(
    data: DataDir, speaker_map: Path | None = None, notes: Notes | None = None, matcher: TableMatcher | None = None
) -> Persons:
    """Speakers who share a utt2uniq value are one person, so that no split parts them.

    A caller that gives a `matcher` checks it.
    """
    name_of = {speaker: without_speed(speaker) for speaker in set(data.utt2spk.values())}
    stated = _read_speaker_map(speaker_map, name_of, notes or Notes(), matcher) if speaker_map else {}
    name_of |= stated
    groups = hold_out_groups(data)
    together = ({name_of[data.utt2spk[utt]] for utt in utts} for utts in groups.values() if len(utts) > 1)
    person_of_name = _join(name_of.values(), together, preferred=set(stated.values()))
    person_of = {utt: person_of_name[name_of[speaker]] for utt, speaker in data.utt2spk.items()}
    return Persons(person_of, find_origins(data, groups))


def _read_speaker_map(
    path: Path, unperturbed: dict[str, str], notes: Notes, matcher: TableMatcher | None
) -> dict[str, str]:
    """The person of each speaker id that the map names, by that id or by the one before speed perturbation."""
    table = read_user_table(path, columns=[2], layout="a speaker id and a person, with no spaces in either")
    _check_persons(path, set(table.values()))
    own_matcher = matcher or TableMatcher()
    plain_ids = set(unperturbed.values())
    found = own_matcher.match(path, table, plain_ids, "speaker", spelling=loose_id, other_names=unperturbed)
    if matcher is None:
        own_matcher.check(notes)
    stated = {speaker: found[plain] for speaker, plain in unperturbed.items() if plain in found}
    stated |= {speaker: found[speaker] for speaker in unperturbed if speaker in found}
    if unnamed := unperturbed.keys() - stated.keys():
        notes.add(f"Speaker ids that {path} lacks, each taken as a person", min(unnamed), len(unnamed))
    return stated


def _check_persons(path: Path, persons: set[str]) -> None:
    """Either mistake would let one person be in two parts of a split."""
    if not persons:
        raise InputError(f"{path} is empty. Write a speaker id and a person on each line.")
    first_spelling: dict[str, str] = {}
    for person in sorted(persons):
        if (other := first_spelling.setdefault(loose_id(person), person)) != person:
            raise InputError(f"{path} has the persons {other} and {person}. Spell them alike, or rename one.")


def _join(names: Iterable[str], together: Iterable[set[str]], preferred: Collection[str]) -> dict[str, str]:
    """One name for all that are linked through the sets: a preferred one if there is one, or else the shortest."""
    parent = {name: name for name in names}

    def root(name: str) -> str:
        while parent[name] != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    for linked in together:
        roots = {root(name) for name in linked}
        kept = min(roots, key=lambda name: (name not in preferred, len(name), name))
        parent.update(dict.fromkeys(roots, kept))
    return {name: root(name) for name in parent}
