"""A simulated corpus with known speaker and token variances, for the demo and for tests.

A frame is its phone state's mean, plus its speaker's gender, channel and way of saying the phone, plus its token's
own deviation, plus noise. No real speech is involved.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kaldi_stab.corpus.tokens import thirds
from kaldi_stab.features.cmvn import cmvn_statistics
from kaldi_stab.formats.kaldi.ark import ArkWriter
from kaldi_stab.formats.kaldi.data_dir import SIMULATED
from kaldi_stab.formats.kaldi.data_dir_writer import write_data_dir
from kaldi_stab.formats.text import write_lines

_VOWELS = ("AH", "IH", "IY", "EH", "AA", "UW")
_CONSONANTS = ("N", "T", "S", "R", "D", "L", "K", "M", "Z", "P", "F", "SH")
PHONES = ("SIL", *_VOWELS, *_CONSONANTS)
_DIM, _FRAME_SHIFT, _WORDS = 13, 0.01, 300
_DEMO_CONTRAST = 0.55
_DEMO_TAKES = 6
_DEMO_MISWRITTEN = "sim07-03", "sim21-01", "sim44-05"
_PARTS = {"train": range(60), "dev": range(60, 70)}


@dataclass(frozen=True)
class _Language:
    lexicon: dict[str, list[int]]
    means: np.ndarray  # (phones, 3, D)
    gender: np.ndarray  # (phones, 1, D): added for women and subtracted for men
    speaker_spread: np.ndarray  # (phones, 1, 1)
    token_spread: np.ndarray  # (phones,)
    takes: int = 16  # utterances from each speaker
    miswritten: tuple[str, ...] = ()  # the utterances whose transcripts are of some other sentence


def _zipf(rng: np.random.Generator, choices: int, draws: int) -> np.ndarray:
    weights = 1 / np.arange(2, choices + 2)
    return rng.choice(choices, draws, p=weights / weights.sum())


def _make_language(rng: np.random.Generator) -> _Language:
    lexicon = {}
    for syllables in rng.integers(1, 4, _WORDS):
        onsets, vowels = (
            1 + len(_VOWELS) + _zipf(rng, len(_CONSONANTS), syllables),
            1 + _zipf(rng, len(_VOWELS), syllables),
        )
        phones = np.column_stack([onsets, vowels]).ravel().tolist()
        lexicon["".join(PHONES[phone] for phone in phones)] = phones
    count = len(PHONES)
    means = rng.normal(0, 1, (count, 1, _DIM)) + rng.normal(0, 0.5, (count, 3, _DIM))
    gender, speaker_spread = rng.normal(0, 0.3, (count, 1, _DIM)), rng.uniform(0.2, 0.6, (count, 1, 1))
    return _Language(lexicon, means, gender, speaker_spread, rng.uniform(0.4, 0.9, count))


def _sentence(rng: np.random.Generator, language: _Language) -> list[str]:
    words = list(language.lexicon)
    return [words[word] for word in _zipf(rng, len(words), int(rng.integers(3, 12)))]


def _speak(
    rng: np.random.Generator, language: _Language, voice: np.ndarray, phones: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The frames (T, D), and each phone's number of them."""
    lengths = 3 + rng.poisson(np.where(phones == 0, 15, 4.5))
    tokens = voice[phones] + language.token_spread[phones, None, None] * rng.normal(size=(len(phones), 1, _DIM))
    frames = tokens.reshape(-1, _DIM).repeat(thirds(lengths).ravel(), axis=0)
    return (frames + rng.normal(0, 0.7, frames.shape)).astype(np.float32), lengths


def _write_part(rng: np.random.Generator, language: _Language, part: str, folder: Path, final: Path) -> None:
    names = "utt2spk", "text", "feats.scp", "utt2dur", "utt2num_frames", "cmvn.scp", "spk2gender"
    tables: dict[str, dict[str, object]] = {name: {} for name in names}
    data, ctm = Path("data", part), []
    (folder / data).mkdir(parents=True)
    with ArkWriter(folder / data / "feats.ark", final / data / "feats.ark") as ark:
        for number in _PARTS[part]:
            speaker, is_woman = f"sim{number:02}", number % 2
            voice = language.means + (2 * is_woman - 1) * language.gender + rng.normal(0, 1, _DIM)
            voice += language.speaker_spread * rng.normal(size=(len(PHONES), 1, _DIM))
            statistics = np.zeros((2, _DIM + 1))
            for utt in (f"{speaker}-{take:02}" for take in range(language.takes)):
                words = _sentence(rng, language)
                phones = np.array([0, *(phone for word in words for phone in language.lexicon[word]), 0])
                frames, lengths = _speak(rng, language, voice, phones)
                if utt in language.miswritten:
                    words = _sentence(rng, language)
                statistics += cmvn_statistics(frames)
                row = speaker, " ".join(words), ark.write(utt, frames), f"{len(frames) * _FRAME_SHIFT:.2f}", len(frames)
                for name, value in zip(names, row, strict=False):
                    tables[name][utt] = value
                times = zip((lengths.cumsum() - lengths) * _FRAME_SHIFT, lengths * _FRAME_SHIFT, phones, strict=True)
                ctm += [f"{utt} 1 {start:.2f} {seconds:.2f} {PHONES[phone]}" for start, seconds, phone in times]
            tables["cmvn.scp"][speaker], tables["spk2gender"][speaker] = ark.write(speaker, statistics), "mf"[is_woman]
    write_data_dir(folder / data, tables, _FRAME_SHIFT)
    write_lines(folder / data / SIMULATED, ["This corpus is simulated. It holds no real speech."])
    write_lines(folder / f"{part}.ctm", ctm)


def simulate_corpus(folder: Path, final: Path | None = None, seed: int = 0, *, for_demo: bool = False) -> None:
    """Writes data/{train,dev}, {train,dev}.ctm, lexicon.txt and prompts.txt. `final` is where `folder` will end up.

    The demo's corpus is smaller. It has phones that are easily confused, and a few wrong transcripts.
    """
    rng = np.random.default_rng(seed)
    language = _make_language(rng)
    if for_demo:
        means = _DEMO_CONTRAST * language.means
        language = replace(language, means=means, takes=_DEMO_TAKES, miswritten=_DEMO_MISWRITTEN)
    for part in _PARTS:
        _write_part(rng, language, part, folder, final or folder)
    entries = sorted(language.lexicon.items())
    write_lines(folder / "lexicon.txt", (" ".join([word, *(PHONES[p] for p in phones)]) for word, phones in entries))
    write_lines(folder / "prompts.txt", (" ".join(_sentence(rng, language)) for _ in range(200)))
