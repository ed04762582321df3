"""Plants faults in a copy of a data directory, before any alignment, for audit.py.

If wav.scp names audio that exists, faults are planted in the audio and every feature is computed again. Otherwise they
are planted in the features, which must be Kaldi's 13 MFCCs with --use-energy=false, and clipping is left out.
"""

import io
from dataclasses import dataclass, field
from pathlib import Path

import kaldiio
import numpy as np
import soundfile
from scipy.fft import dct

from kaldi_stab.features.mfcc import MfccConfig, compute_mfcc
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.data_dir_writer import write_data_dir
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.importers.resampling import resample

RATE = 16000
MFCC = MfccConfig(sample_frequency=RATE, use_energy=False, dither=1.0)
COSINES = dct(np.eye(23), norm="ortho")[:, :13]
LIFTER = 1 + 11 * np.sin(np.pi * np.arange(13) / 22)
TEXT_FAULTS = "another transcript", "half of the transcript", "one wrong word", "one wrong word, rare"
AUDIO_FAULTS = "clipping", "noise at 0 dB", "silent", "zeros"
COPIES = "copy", "copy, re-encoded", "copy, other speaker"
FAULTS = *TEXT_FAULTS, "wrong speaker", *AUDIO_FAULTS, *COPIES


@dataclass
class Utterance:
    speaker: str
    words: list[str]
    features: np.ndarray
    audio: Path | None


@dataclass
class Planted:
    fault_of: dict[str, str] = field(default_factory=dict)
    original_of: dict[str, str] = field(default_factory=dict)  # for a copy
    renamed: list[str] = field(default_factory=list)  # the old ids of those given to another speaker
    wrong_word: dict[str, str] = field(default_factory=dict)


def read_audio(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return resample(32768 * samples[:, 0], rate, RATE)


def read_corpus(path: Path) -> dict[str, Utterance]:
    data = read_data_dir(path)
    text, audio = data.table("text"), data.table("wav.scp") or {}
    corpus = {}
    if all(Path(audio.get(utt, "")).is_file() for utt in data.utt2spk):
        for utt, speaker in data.utt2spk.items():
            features = compute_mfcc(read_audio(Path(audio[utt])), MFCC)
            corpus[utt] = Utterance(speaker, text[utt].split(), features, Path(audio[utt]))
    else:
        for utt, features in kaldiio.load_scp_sequential(str(path / "feats.scp")):
            corpus[utt] = Utterance(data.utt2spk[utt], text[utt].split(), features, None)
    return corpus


def coloured_noise(count: int, rng: np.random.Generator) -> np.ndarray:
    """White or pink, with a power of 1."""
    spectrum = np.fft.rfft(rng.standard_normal(count))
    frequencies = np.fft.rfftfreq(count, 1 / RATE).clip(50)
    noise = np.fft.irfft(spectrum * frequencies ** -rng.choice([0, 0.5]), count)
    return (noise / noise.std()).astype(np.float32)


def through_codec(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    stream = io.BytesIO()
    soundfile.write(stream, samples / 32768, RATE, format=rng.choice(["MP3", "OGG"]))
    stream.seek(0)
    return 32768 * soundfile.read(stream, dtype="float32")[0]


def damage_audio(samples: np.ndarray, fault: str, rng: np.random.Generator) -> np.ndarray:
    if fault == "clipping":
        # The peak is 18 to 30 dB over the limit. Half of them are turned down again afterwards.
        peak = np.abs(samples).max()
        clipped = (samples / peak * 10 ** (rng.uniform(18, 30) / 20)).clip(-1, 1)
        return clipped * rng.choice([32767, peak / 4])
    if fault == "noise at 0 dB":
        noisy = samples + samples.std() * coloured_noise(len(samples), rng)
        return noisy * min(1, 32767 / np.abs(noisy).max())
    if fault == "silent":
        return rng.uniform(1, 50) * coloured_noise(len(samples), rng)
    if fault == "zeros":
        return np.zeros_like(samples)
    if fault == "copy, re-encoded" or (fault == "copy, other speaker" and rng.random() < 0.5):
        shifted = samples[rng.integers(0, RATE // 20) :]
        return through_codec(shifted * rng.uniform(0.3, 1), rng)
    return samples


def damage_features(features: np.ndarray, fault: str, rng: np.random.Generator) -> np.ndarray:
    if fault in ("silent", "zeros"):
        return compute_mfcc(damage_audio(np.zeros(samples_under(features), np.float32), fault, rng), MFCC)
    if fault == "noise at 0 dB":
        return with_noise(features, 0, rng)
    power = mel_power(features)
    if fault == "copy, re-encoded" or (fault == "copy, other speaker" and rng.random() < 0.5):
        part = rng.random()
        power = part * power[2:-1] + (1 - part) * power[3:]
        power *= rng.uniform(0.1, 1) * np.exp(rng.normal(0, 0.15, power.shape))
    return cepstra(power)


def with_noise(features: np.ndarray, decibels: float, rng: np.random.Generator) -> np.ndarray:
    """At this signal-to-noise ratio. Powers add in the mel filters."""
    power = mel_power(features)
    noise = mel_power(compute_mfcc(1000 * coloured_noise(samples_under(features), rng), MFCC))
    centres = 700 * np.expm1(np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), 25)[1:-1])
    emphasis = np.abs(1 - 0.97 * np.exp(2j * np.pi * centres / RATE)) ** 2
    return cepstra(power + noise * (power / emphasis).sum() / (noise / emphasis).sum() / 10 ** (decibels / 10))


def samples_under(features: np.ndarray) -> int:
    return MFCC.shift_samples * (len(features) - 1) + 400


def mel_power(features: np.ndarray) -> np.ndarray:
    """The cepstra give the filters' outputs back smoothed."""
    return np.exp(features / LIFTER @ COSINES.T)


def cepstra(power: np.ndarray) -> np.ndarray:
    return (np.log(power) @ COSINES * LIFTER).astype(np.float32)


def damage_text(words: list[str], fault: str, texts: list[list[str]], rng: np.random.Generator) -> list[str]:
    if fault == "half of the transcript":
        return words[: len(words) // 2] if rng.random() < 0.5 else words[-(len(words) // 2) :]
    while True:
        other, place = texts[rng.integers(len(texts))], rng.integers(len(words))
        if fault == "one wrong word":
            # The new word is as likely as the corpus makes it, so it is often a short one such as "the".
            other = [*words[:place], str(rng.choice(other)), *words[place + 1 :]]
        elif fault == "one wrong word, rare":
            vocabulary = sorted({word for text in texts for word in text})
            other = [*words[:place], vocabulary[rng.integers(len(vocabulary))], *words[place + 1 :]]
        if other != words:
            return other


def plant(corpus: dict[str, Utterance], each: int, seed: int, out: Path) -> Planted:
    """Writes the data directory `out`, in which `each` utterances have each fault."""
    rng, corpus, planted = np.random.default_rng(seed), dict(corpus), Planted()
    out.mkdir(parents=True)
    texts = [utterance.words for utterance in corpus.values() if utterance.words]
    speakers = sorted({utterance.speaker for utterance in corpus.values()})
    has_audio = all(utterance.audio for utterance in corpus.values())
    victims = iter(rng.permutation([utt for utt, utterance in corpus.items() if len(utterance.words) > 1]).tolist())
    for number, fault in enumerate(np.repeat([f for f in FAULTS if has_audio or f != "clipping"], each).tolist()):
        utt = source = next(victims)
        own = Utterance(**vars(corpus[utt]))
        if fault in ("wrong speaker", "copy, other speaker"):
            own.speaker = str(rng.choice([speaker for speaker in speakers if speaker != own.speaker]))
        if fault in ("wrong speaker", *COPIES):
            utt = f"{own.speaker}-x{number}"
        if fault == "wrong speaker":
            del corpus[source]
            planted.renamed.append(source)
        elif fault in TEXT_FAULTS:
            own.words = damage_text(own.words, fault, texts, rng)
        elif own.audio:
            samples = damage_audio(read_audio(own.audio), fault, rng).round().clip(-32768, 32767)
            own.audio, own.features = out.absolute() / f"{utt}.wav", compute_mfcc(samples.astype(np.float32), MFCC)
            soundfile.write(own.audio, samples.astype(np.int16), RATE)
        else:
            own.features = damage_features(own.features, fault, rng)
        if fault in COPIES:
            planted.original_of[utt] = source
        if fault.startswith("one wrong word"):
            planted.wrong_word[utt] = next(a for a, b in zip(own.words, corpus[source].words, strict=True) if a != b)
        corpus[utt], planted.fault_of[utt] = own, fault
    write_corpus(corpus, out)
    write_table(out / "planted.txt", planted.fault_of)
    return planted


def write_corpus(corpus: dict[str, Utterance], out: Path) -> None:
    tables = {
        "utt2spk": {utt: own.speaker for utt, own in corpus.items()},
        "text": {utt: " ".join(own.words) for utt, own in corpus.items()},
        "utt2num_frames": {utt: len(own.features) for utt, own in corpus.items()},
    }
    if all(own.audio for own in corpus.values()):
        tables["wav.scp"] = {utt: own.audio for utt, own in corpus.items()}
    write_data_dir(out, tables, 0.01)
    features = {utt: corpus[utt].features for utt in sorted(corpus)}
    kaldiio.save_ark(str(out.absolute() / "feats.ark"), features, scp=str(out / "feats.scp"), compression_method=2)
