"""A data directory small enough to work out by hand, and a few helpers for looking at outputs."""

import subprocess

import kaldiio
import numpy as np

from kaldi_stab.corpus.load import load_corpus

PHONES = ["SIL", "a", "b", "a", "c", "SIL"]


def write_corpus(folder, speakers=3, takes=4, frames=60, dim=4, **ark_options):
    """Each utterance is PHONES, in equal parts. Returns the data directory, the CTM and the matrices."""
    rng, data = np.random.default_rng(0), folder / "data"
    data.mkdir(parents=True)
    utts = [f"s{speaker}-{take}" for speaker in range(speakers) for take in range(takes)]
    matrices = {utt: rng.normal(5, 2, (frames, dim)).astype(np.float32) for utt in utts}
    save(data, matrices, **ark_options)
    (data / "utt2spk").write_text("".join(f"{utt} {utt.split('-')[0]}\n" for utt in utts))
    step = frames / len(PHONES) / 100
    rows = (f"{utt} 1 {i * step:.2f} {step:.2f} {phone}\n" for utt in utts for i, phone in enumerate(PHONES))
    (folder / "ali.ctm").write_text("".join(rows))
    return data, folder / "ali.ctm", matrices


def save(data, matrices, **ark_options):
    kaldiio.save_ark(str(data / "feats.ark"), matrices, scp=str(data / "feats.scp"), **ark_options)


def edit(path, change):
    path.write_text(change(path.read_text()))


def frames_of(data, ali=None, **options):
    corpus = load_corpus(data, ali, **options)
    return {
        corpus.utts[row]: batch.frames[batch.offsets[i] : batch.offsets[i + 1]]
        for shard in corpus.shards()
        for batch in shard.batches()
        for i, row in enumerate(batch.rows)
    }


def contents(folder):
    """Every file's bytes, less the logs and the q/ that queue scripts make beside them."""
    files = (
        path for path in folder.rglob("*") if path.is_file() and {"log", "q"}.isdisjoint(path.relative_to(folder).parts)
    )
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def shell(command, cwd=None):
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
