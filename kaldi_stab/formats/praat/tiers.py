"""Finding the phone, word and state tiers of TextGrids, and each speaker's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Alignment, Level
from kaldi_stab.formats.praat.parser import ParsedGrid, Tier, read_grids, tiers_level
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import batch_bounds

_BYTES_PER_ROW = 40  # between the short layout's 20 and the long one's 100
# Most likely first. MAU and ORT are the names in MAUS.
_NAMES = {
    "phones": ("phones", "phone", "mau", "phons", "phon", "phn", "phonemes", "phoneme", "segments", "segment"),
    "words": ("words", "word", "ort", "ort-mau", "wrd"),
    "states": ("states", "state"),
}
_ROLES = {name: (level, rank) for level, names in _NAMES.items() for rank, name in enumerate(names)}

_Tiers = dict[str, Tier]  # by level
GridBatch = tuple[Sequence[str], list[ParsedGrid]]  # keys, and the grid of each


def grid_batches(paths: Sequence[Path], keys: Sequence[str]) -> Iterator[GridBatch]:
    """The files in order, with the next two batches being read while one is used."""
    bounds = batch_bounds(np.array([path.stat().st_size for path in paths]) // _BYTES_PER_ROW)
    with ThreadPoolExecutor(2) as pool:
        ahead = []
        for low, high in bounds:
            ahead.append((keys[low:high], pool.submit(read_grids, paths[low:high])))
            if len(ahead) > 2:
                names, grids = ahead.pop(0)
                yield names, grids.result()
        for names, grids in ahead:
            yield names, grids.result()


def read_textgrids(paths: Sequence[Path], keys: Sequence[str], tier: str | None, notes: Notes) -> Iterator[Alignment]:
    return grid_alignments(grid_batches(paths, keys), tier, notes)


def grid_alignments(batches: Iterable[GridBatch], tier: str | None, notes: Notes) -> Iterator[Alignment]:
    """An empty or blank label is a gap. Blanks around other labels are dropped."""
    for names, grids in batches:
        entries = []
        for key, grid in zip(names, grids, strict=True):
            speakers = _chosen_tiers(grid, tier) if tier is not None else _found_tiers(grid, notes)
            entries += [(key, speaker, grid.span[1], tiers) for speaker, tiers in speakers.items()]
            if unused := len(grid.tiers) - sum(map(len, speakers.values())):
                notes.add("Other tiers, skipped", grid.name, unused)
        entry_keys, entry_speakers, durations, tiers = zip(*entries, strict=True)
        levels = {name: _level([own.get(name) for own in tiers]) for name in _NAMES if any(name in t for t in tiers)}
        if "states" in levels and not all(re.fullmatch("[0-9]{1,3}", state) for state in levels["states"].symbols):
            notes.add("Tiers of states that are not numbered, skipped", grids[0].name, len(grids))
            del levels["states"]
        batch = Alignment(entry_keys, levels["phones"], speakers=entry_speakers, durations=np.array(durations))
        yield batch.with_levels(levels)


def _level(tiers: list[Tier | None]) -> Level:
    level = tiers_level(tiers).compact()
    level = level.renamed(symbol.strip() for symbol in level.symbols)
    return level.where(~level.has_label("")).compact().in_time_order()


@lru_cache(maxsize=1024)
def _split_name(name: str) -> tuple[str, str]:
    """The speaker and the kind of a name such as MFA's "Ann Lee - phones"."""
    speaker, _, kind = name.strip().rpartition(" - ")
    return re.sub(r"\s+", "_", speaker.strip()), kind.strip().lower()


def _found_tiers(grid: ParsedGrid, notes: Notes) -> dict[str, _Tiers]:
    speakers = _by_role(grid)
    found = {speaker: tiers for speaker, tiers in speakers.items() if "phones" in tiers}
    if any(len(tiers["phones"]) > 1 for tiers in found.values()):
        raise _no_tier(grid, "has several phone tiers of one name")
    if found:
        return {speaker: {level: best[0] for level, best in tiers.items()} for speaker, tiers in found.items()}
    # A lone tier of any name will do, unless it holds words or sentences.
    intervals = [tier for tier in grid.tiers if not tier.is_points]
    if len(intervals) == 1 and not speakers:
        tier = intervals[0]
        if all(len(tier.symbols[label].split()) < 2 for label in set(tier.label.tolist())):
            notes.add("Files whose only interval tier was taken for phones", f"{tier.name!r} in {grid.name}")
            return {"": {"phones": tier}}
    raise _no_tier(grid, "has no tier with a usual name for phones")


def _by_role(grid: ParsedGrid) -> dict[str, dict[str, list[Tier]]]:
    """Speaker, then level, to the interval tiers with the likeliest name for that level."""
    named = []
    for tier in grid.tiers:
        speaker, kind = _split_name(tier.name)
        if kind in _ROLES and not tier.is_points:
            named.append((speaker, *_ROLES[kind], tier))
    speakers: dict[str, dict[str, list[Tier]]] = {}
    for speaker, level, rank, tier in named:
        if not any(other[:2] == (speaker, level) and other[2] < rank for other in named):
            speakers.setdefault(speaker, {}).setdefault(level, []).append(tier)
    return speakers


def _chosen_tiers(grid: ParsedGrid, wanted: str) -> dict[str, _Tiers]:
    """The tier with this name or number, or each speaker's tier of this kind, with the words that go with phones."""
    chosen = (
        [tier for tier in grid.tiers if tier.name == wanted]
        or [tier for number, tier in enumerate(grid.tiers, 1) if str(number) == wanted]
        or [
            tier
            for tier in grid.tiers
            if wanted.strip().lower() in (tier.name.strip().lower(), _split_name(tier.name)[1])
        ]
    )
    if not chosen:
        raise _no_tier(grid, f"has no tier {wanted!r}")
    speakers: dict[str, _Tiers] = {}
    for tier in chosen:
        speaker, kind = _split_name(tier.name)
        if speaker in speakers:
            raise _no_tier(grid, f"has several tiers named {wanted!r}")
        others = _by_role(grid).get(speaker, {}) if kind in _NAMES["phones"] else {}
        speakers[speaker] = {level: best[0] for level, best in others.items()} | {"phones": tier}
    return speakers


def _no_tier(grid: ParsedGrid, problem: str) -> InputError:
    listed = [f"{n} {tier.name!r}{' (points)' * tier.is_points}" for n, tier in enumerate(grid.tiers[:30], 1)]
    return InputError(f"{grid.name} {problem}. Give --tier a name or number from: {', '.join(listed) or 'no tiers'}.")
