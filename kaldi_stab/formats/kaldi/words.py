"""Word times for a phone alignment, from its transcripts and the lexicon of a Kaldi lang directory."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_stab.formats.alignment import Alignment, Level
from kaldi_stab.formats.text import numbered_lines, read_text
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import offsets_of

LEXICON = "phones/align_lexicon.txt"
_Path = tuple[int, int, "_Path"] | None  # a word's first phone, the phone after its last, and the words before it


class WordFinder:
    def __init__(self, lang: Path, transcripts: Mapping[str, str], notes: Notes) -> None:
        self._transcripts = transcripts
        self._notes = notes
        self._lexicon: dict[str, list[list[str]]] = defaultdict(list)
        for _, line in numbered_lines(lang / LEXICON):
            word, *fields = line.split()
            self._lexicon[word].append(fields[1:])
        self._pauses = {phone for phones in self._lexicon.pop("<eps>", []) for phone in phones}
        oov = lang / "oov.txt"
        self._unknown = self._lexicon.get(read_text(oov).strip(), []) if oov.is_file() else []

    def with_words(self, batch: Alignment) -> Alignment:
        """A word that the lexicon lacks keeps its spelling, over the phones of the lang's unknown word."""
        phones = batch.phones
        index: dict[str, int] = {}
        labels, counts, bounds = [], [], []
        for entry, (key, offset) in enumerate(zip(batch.keys, phones.offsets.tolist(), strict=False)):
            words = self._transcripts.get(key, "").split()
            spans = self._spans(words, phones.labels_of(entry))
            if spans is None:
                self._notes.add("Utterances left without words, as their phones do not spell their transcripts", key)
                words, spans = [], []
            labels += [index.setdefault(word, len(index)) for word in words]
            bounds += [(offset + first, offset + stop - 1) for first, stop in spans]
            counts.append(len(words))
        first, last = np.array(bounds, np.int64).reshape(-1, 2).T
        level = Level(offsets_of(counts), phones.start[first], phones.end[last], np.array(labels, np.int32), (*index,))
        return replace(batch, words=level)

    def _spans(self, words: list[str], phones: list[str]) -> list[tuple[int, int]] | None:
        """Each word's phones. All pronunciations are followed at once, since one may be the start of another."""
        paths = self._past_pauses({0: None}, phones)
        for word in words:
            ends: dict[int, _Path] = {}
            for at, path in paths.items():
                for spelling in self._lexicon.get(word, self._unknown):
                    if spelling and phones[at : (stop := at + len(spelling))] == spelling:
                        ends[stop] = (at, stop, path)
            paths = self._past_pauses(ends, phones)
        if len(phones) not in paths:
            return None
        spans, path = [], paths[len(phones)]
        while path:
            spans.append(path[:2])
            path = path[2]
        return spans[::-1]

    def _past_pauses(self, paths: dict[int, _Path], phones: list[str]) -> dict[int, _Path]:
        for at, path in list(paths.items()):
            while at < len(phones) and phones[at] in self._pauses:
                at += 1
                paths.setdefault(at, path)
        return paths
