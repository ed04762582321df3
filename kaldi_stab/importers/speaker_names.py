"""Who speaks in each file: as the user states it, or as the folders and file names show."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.file_names import keys_of, path_endings, path_parts
from kaldi_stab.formats.htk.strings import match_mask
from kaldi_stab.formats.user_table import nfc, read_user_table
from kaldi_stab.notes import Notes

_MOST = 0.8  # of the files, which must show a pattern for it to count
_SHOWN = 4
_GROUPING = re.compile(
    r"(.*[-_])?(train|training|dev|devel|valid|validation|val|test|testing|eval)([-_].*|\d*)"
    r"|wavs?(\d+k?)?|audios?|clips|flac|mp3|sph|recordings?|speech|data|raw|dr\d|(fe)?males?|(wo)?m[ae]n|boy|girl",
    re.IGNORECASE,
)
_SESSION = re.compile(r"(sess?|session|ch|chap|chapter|book|day|take|part|block|visit|task|list|rec)[-_]?\d+", re.I)
_SPEAKER = re.compile(r"(speaker|spk|spkr|talker|subject|subj|participant|actor|id|sp|s|p)[-_]?\d+", re.IGNORECASE)
_WORD = re.compile(
    r"zero|oh|one|two|three|four|five|six|seven|eight|nine|ten|yes|no|up|down|left|right|on|off|stop|go|start",
    re.IGNORECASE,
)
_SPEECH_COMMANDS = re.compile(r"(.+)_nohash_\d+")
_LIBRISPEECH = re.compile(r"(\d+)[-_](\d+)[-_][\d_]+")  # speaker, chapter and utterance
_SPEAKER_FIELD = re.compile(r"(?:^|[-_])((?:speaker|spk|spkr|talker)[-_]?\d+)(?:[-_]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class SpeakerOptions:
    mask: str | None = None
    table: Path | None = None
    regex: str | None = None
    folder: int | None = None

    def stated(self, paths: Sequence[str], notes: Notes) -> list[str] | None:
        """Each file's speaker, or None if no option says."""
        given = {
            "--speaker-mask": self.mask,
            "--utt2spk": self.table,
            "--speaker-regex": self.regex,
            "--speaker-folder": self.folder,
        }
        names = [name for name, value in given.items() if value is not None]
        if not names:
            return None
        if len(names) > 1:
            raise InputError(f"Give {names[0]} or {names[1]}, not both.")
        found = self._find(paths, notes)
        if missing := [path for path, speaker in zip(paths, found, strict=True) if not speaker]:
            problem = f"{self.table} has no line for" if self.table else f"{names[0]} {given[names[0]]} does not match"
            raise InputError(f"{problem} {missing[0]} ({len(missing)} of {len(paths)} files). Correct it.")
        return [speaker_id(speaker) for speaker in found if speaker]

    def _find(self, paths: Sequence[str], notes: Notes) -> list[str | None]:
        if self.mask is not None:
            if "%" not in self.mask:
                raise InputError(f"--speaker-mask {self.mask} has no %. Put one for each character of the speaker.")
            return [match_mask(self.mask, path) or match_mask(self.mask, Path(path).name) for path in paths]
        if self.table is not None:
            return _look_up(self.table, paths, notes)
        if self.regex is not None:
            pattern = _compiled(self.regex)
            matches = [pattern.search(path.rpartition("/")[2]) or pattern.search(path) for path in paths]
            return [match and match[min(pattern.groups, 1)] for match in matches]
        up = self.folder or 0
        return [parts[-1 - up] if 0 < up < len(parts) else None for parts in map(path_parts, paths)]


def speaker_id(name: str) -> str:
    return re.sub(r"[\s/\x00-\x1f]", "_", nfc(name).strip())


def _look_up(table: Path, paths: Sequence[str], notes: Notes) -> list[str | None]:
    """A line may name a file by its path or its name, with or without the suffix."""
    known = read_user_table(table, columns=[2], layout="a file's name and its speaker, with no space in either")
    keys = []
    for path in paths:
        names = (path, *path_endings(path), path.rpartition("/")[2])
        keys.append(next((name for name in names if name in known), ""))
    if unused := sorted(known.keys() - set(keys)):
        notes.add(f"Entries of {table} that match no file, ignored", unused[0], len(unused))
    return [known.get(key) for key in keys]


def _compiled(regex: str) -> re.Pattern[str]:
    try:
        return re.compile(regex)
    except re.error as error:
        raise InputError(f"--speaker-regex {regex}: {error}. Write one such as '^([^_]+)_'.") from None


def infer_speakers(files: Sequence[str], transcripts: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each file's speaker, and what to tell the user. A file that shows none is its own speaker."""
    parts = [path_parts(file) for file in files]
    by_depth = defaultdict(list)
    for index, own in enumerate(parts):
        by_depth[len(own)].append(index)
    speakers = [""] * len(files)
    for indices in by_depth.values():
        found = _speakers([parts[index] for index in indices], [transcripts[index] for index in indices])
        for index, speaker in zip(indices, found, strict=False):
            speakers[index] = speaker
    examples = {speaker: file for speaker, file in zip(speakers[::-1], files[::-1], strict=True) if speaker}
    if not all(speakers):
        speakers = [speaker or key.replace("/", "-") for speaker, key in zip(speakers, keys_of(files), strict=True)]
    if not examples:
        return speakers, []
    shown = ", ".join(f"{speaker} ({examples[speaker]})" for speaker in sorted(examples)[:_SHOWN])
    advice = "If these are not people, give --speaker-folder, --speaker-regex or --utt2spk."
    return speakers, [f"The speakers were inferred from the paths, such as {shown}. {advice}"]


def _speakers(paths: list[list[str]], transcripts: list[str]) -> list[str]:
    """For paths of one depth, each a list of folders and a stem. Empty if they do not show the speakers."""
    *folders, stems = map(list, zip(*paths, strict=True))
    if named := _speakers_in_stems(stems, folders[-1] if folders else []):
        return named
    word_levels = [level for level, names in enumerate(folders) if _are_words(names, transcripts)]
    levels = [level for level, names in enumerate(folders) if level not in word_levels and _may_be_people(names)]
    if not levels:
        return _speakers_across_words(folders[word_levels[-1]], stems) if word_levels else []
    level = _speaker_level(folders, levels, stems)
    if level is None:
        choices = " or ".join(f"{len(folders) - level} for {folders[level][0]}" for level in levels)
        raise InputError(
            f"The paths do not show which folder of {'/'.join(paths[0])} is the speaker. "
            f"Give --speaker-folder {choices}, or --speaker-regex or --utt2spk."
        )
    return folders[level]


def _speakers_in_stems(stems: list[str], parents: list[str]) -> list[str]:
    """For the kinds of file name that leave no doubt."""
    commands = [match[1] for stem in stems if (match := _SPEECH_COMMANDS.fullmatch(stem))]
    if len(commands) == len(stems):
        return commands
    readings = [match for stem in stems if (match := _LIBRISPEECH.fullmatch(stem))]
    if readings and [match[2] for match in readings] == parents:
        has_one_reader_a_chapter = len({match.groups() for match in readings}) == len(set(parents))
        if has_one_reader_a_chapter:
            return [match[1] for match in readings]
    fields = [match[1] for stem in stems if (match := _SPEAKER_FIELD.search(stem))]
    # Numbers that start again in each folder, as in meeting1/spk1.wav, may stand for other people there.
    is_bare = all(field == stem for field, stem in zip(fields, stems, strict=False))
    return fields if len(fields) == len(stems) and not is_bare else []


def _mostly(truths: Sequence[object]) -> bool:
    return sum(map(bool, truths)) >= _MOST * len(truths)


def _all_like(pattern: re.Pattern[str], names: list[str]) -> bool:
    return all(map(pattern.fullmatch, set(names)))


def _may_be_people(names: list[str]) -> bool:
    return not _all_like(_GROUPING, names) and not _all_like(_SESSION, names)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _are_words(names: list[str], transcripts: list[str]) -> bool:
    if any(transcripts):
        return _mostly(
            [_letters(name) == _letters(text) for name, text in zip(names, transcripts, strict=True) if text]
        )
    distinct = set(names)
    return distinct == set("0123456789") or 2 * sum(bool(_WORD.fullmatch(name)) for name in distinct) > len(distinct)


def _speakers_across_words(words: list[str], stems: list[str]) -> list[str]:
    """As in yes/ann_1.wav and no/ann_1.wav: the first field of the name that is neither the word nor a number."""
    speakers = []
    for word, stem in zip(words, stems, strict=True):
        fields = [field for field in re.split("[-_]", stem) if field and field.casefold() != word.casefold()]
        speakers.append(next((field for field in fields if not field.isdecimal()), ""))
    recurs = len(set(zip(speakers, words, strict=True))) > len(set(speakers)) > 1
    return speakers if all(speakers) and recurs else []


def _speaker_level(folders: list[list[str]], levels: list[int], stems: list[str]) -> int | None:
    """Which of the candidate levels of folders names the speakers. None if it could be more than one."""
    if people := [level for level in levels if _all_like(_SPEAKER, folders[level])]:
        return people[0]
    varied = [level for level in levels if len(set(folders[level])) > 1]
    if len(varied) < 2:
        return (varied or levels)[-1]
    # A file's name tends to repeat its speaker, as in an4_clstk/fash/an251-fash-b.wav.
    if repeated := [level for level in varied if _mostly(list(map(_has_field, stems, folders[level])))]:
        is_only_its_chapter = repeated[0] != varied[0] and _are_numbered_parts(folders[varied[0]], folders[repeated[0]])
        return varied[0] if is_only_its_chapter else repeated[0]
    outer, inner = folders[varied[0]], folders[varied[-1]]
    if _are_numbered_parts(outer, inner):
        return varied[0]
    group_files_alike = len(set(outer)) == len(set(inner)) == len(set(zip(outer, inner, strict=True)))
    return varied[-1] if group_files_alike else None


def _has_field(stem: str, name: str) -> bool:
    return f"-{name}-".replace("_", "-").lower() in f"-{stem}-".replace("_", "-").lower()


def _are_numbered_parts(outer: list[str], inner: list[str]) -> bool:
    """Whether the inner folders are chapters or sessions: numbers under numbers, or the same numbers again."""
    if not all(name.replace("-", "").isdecimal() for name in set(inner)):
        return False
    return all(name.isdecimal() for name in set(outer)) or len(set(zip(outer, inner, strict=True))) > len(set(inner))
