import numpy as np
import pytest
from audit.voiced_corpus import RATE, utterance
from small_corpus import save

from kaldi_stab.audit.basis import find_basis
from kaldi_stab.audit.clipping import clipped_share
from kaldi_stab.audit.findings import Fault
from kaldi_stab.audit.groups import connected_groups, first_of_groups
from kaldi_stab.audit.screening import screen
from kaldi_stab.audit.sound import check_sound
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.features.mfcc import MfccConfig, compute_mfcc
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes


def mfcc(samples, **options):
    return compute_mfcc(samples.astype(np.float32), MfccConfig(sample_frequency=RATE, **options))


def filterbank(samples):
    from scipy.fft import idct

    return idct(mfcc(samples, use_energy=False, num_mel_bins=40, num_ceps=40, cepstral_lifter=0), norm="ortho")


FEATURES = {
    "c0": lambda samples: mfcc(samples, use_energy=False),
    "energy": mfcc,
    "htk": lambda samples: mfcc(samples, htk_compat=True),
    "filterbank": filterbank,
}


def corpus_of(folder, audio, features):
    save(folder, {utt: FEATURES[features](audio[utt]) for utt in sorted(audio)})
    write_table(folder / "utt2spk", {utt: utt.rpartition("-")[0] for utt in audio})
    return load_corpus(folder)


@pytest.fixture(scope="module")
def audio():
    """Each of three speakers reads every prompt twice."""
    return {f"s{s}-{take:02}": utterance(take // 2, s, take) for s in range(3) for take in range(20)}


@pytest.mark.parametrize("features", FEATURES)
def test_copies_are_found_and_second_readings_are_not(audio, tmp_path, features):
    rng = np.random.default_rng(0)
    copies = {
        "s0-same": audio["s0-00"],
        "s1-quieter": audio["s1-03"] / 5,
        "s2-moved": audio["s0-05"][75:] + rng.normal(0, 5, len(audio["s0-05"]) - 75),
        "s2-trimmed": audio["s2-07"][RATE // 5 :],
        "sp1.0-s1-08": audio["s1-08"],
    }
    corpus = corpus_of(tmp_path, audio | copies, features)
    found = screen(corpus, Runner())
    pairs = {corpus.utts[row]: corpus.utts[found.original[row]] for row in np.flatnonzero(found.is_copy)}
    assert pairs == {"s0-same": "s0-00", "s1-quieter": "s1-03", "s2-moved": "s0-05", "s2-trimmed": "s2-07"}


@pytest.mark.parametrize("features", FEATURES)
def test_bad_audio_is_found_from_features_alone(audio, tmp_path, features):
    noise = np.random.default_rng(0).normal(size=len(audio["s0-00"]))
    spoilt = {
        "s0-zeros": 0 * noise,
        "s1-zeros": 0 * noise,
        "s0-hiss": 30 * noise,
        "s0-00": audio["s0-00"] + audio["s0-00"].std() * noise,
        "s1-00": (audio["s1-00"] / audio["s1-00"].std()).clip(-0.1, 0.1) * 1e4,
    }
    corpus = corpus_of(tmp_path, audio | spoilt, features)
    found = screen(corpus, Runner())
    sound = check_sound(corpus, Runner(), find_basis(corpus), found.dead, Notes())
    faults = {corpus.utts[row]: finding.fault for row, finding in sound.recording.findings.items()}
    assert faults.pop("s0-00") in (Fault.NOISE, Fault.DEAD) and faults.pop("s1-00") is Fault.CLIPPING
    assert faults == dict.fromkeys(("s0-zeros", "s1-zeros", "s0-hiss"), Fault.DEAD) and not found.is_copy.any()


def test_the_clipped_share_of_a_sine_is_what_trigonometry_gives():
    sine = np.sin(np.linspace(0, 200 * np.pi, 100_000))
    assert clipped_share(sine.clip(-0.5, 0.5)) == pytest.approx(1 - np.arcsin(0.49) * 2 / np.pi, abs=0.002)


def test_groups_join_indirectly_and_keep_their_best():
    group_of = connected_groups(6, np.array([[0, 4], [4, 2], [5, 5]]))
    assert first_of_groups(group_of, np.array([3, 0, 1, 0, 1, 0])).tolist() == [2, 1, 2, 3, 2, 5]


@pytest.mark.parametrize("features", FEATURES)
def test_digital_silence_around_most_recordings_does_not_make_the_others_faulty(audio, tmp_path, features):
    padded = {utt: np.pad(samples, RATE // 2 * (n % 5 > 0)) for n, (utt, samples) in enumerate(audio.items())}
    corpus = corpus_of(tmp_path, padded, features)
    sound = check_sound(corpus, Runner(), find_basis(corpus), screen(corpus, Runner()).dead, Notes())
    assert sound.recording.findings == {}
