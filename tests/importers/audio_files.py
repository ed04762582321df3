"""Small recordings for tests, and Kaldi's verdict on a data directory that was made from them."""

import subprocess

import kaldiio
import numpy as np
import soundfile


def audio(path, seconds=1.0, rate=16000, channels=1, **options):
    """Noise that swells and fades, so that a shift in time shows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    size = round(seconds * rate)
    noise = np.random.default_rng(size).normal(size=(size, channels))
    samples = noise * 3000 * (1.1 + np.sin(np.arange(size) / 900))[:, None]
    soundfile.write(path, samples.astype(np.int16), rate, **options)
    return path


def features(data):
    return dict(kaldiio.load_scp(str(data / "feats.scp")))


def assert_equals_kaldi(data, source=None, config=None):
    """The features of `data` are those that Kaldi computes from the wav.scp and segments of `source`."""
    source, config = source or data, config or data / "conf/mfcc.conf"
    waves = f"scp:{source}/wav.scp"
    if (source / "segments").exists():
        waves = f"ark:extract-segments {waves} {source}/segments ark:-|"
    subprocess.run(["compute-mfcc-feats", f"--config={config}", "--dither=0", waves, f"ark:{data}.ark"], check=True)
    theirs, ours = dict(kaldiio.load_ark(f"{data}.ark")), features(data)
    assert theirs.keys() == ours.keys()
    for utt, frames in theirs.items():
        np.testing.assert_allclose(ours[utt], frames, atol=5e-3)


def validate(kaldi_root, data, *options):
    subprocess.run(["utils/validate_data_dir.sh", *options, data], cwd=kaldi_root / "egs/wsj/s5", check=True)
