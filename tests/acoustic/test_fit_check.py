"""Every analysis refuses an alignment that does not fit its audio."""

from dataclasses import replace

import numpy as np
import pytest

from kaldi_stab.acoustic.aligner_training import train_aligner
from kaldi_stab.acoustic.aligning import align_rows
from kaldi_stab.acoustic.corpus_alignment import CorpusAlignment, with_alignment
from kaldi_stab.acoustic.corpus_text import Spelling, read_corpus_text
from kaldi_stab.acoustic.fit_check import alignment_fit
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.corpus.tokens import thirds
from kaldi_stab.formats.lexicon import read_lexicon
from kaldi_stab.jobs.runner import Runner


@pytest.fixture(scope="module")
def an4(corpora):
    return load_corpus(corpora / "an4/data/train", corpora / "an4/train.ctm")


@pytest.mark.parametrize("name", ["an4", "librispeech", "librispeech-22h", "speechocean"])
def test_real_alignments_pass(corpora, name):
    fit = alignment_fit(load_corpus(corpora / name / "data/dev", corpora / name / "dev.ctm"))
    assert fit.fault is None and fit.information > 0.3


@pytest.mark.parametrize("utterances", [948, 100])
def test_evenly_spaced_phones_are_refused(an4, utterances):
    corpus = an4.take(np.arange(utterances))
    tokens = corpus.tokens
    count, frames = np.repeat(tokens.counts, tokens.counts), np.repeat(corpus.num_frames, tokens.counts)
    place = np.arange(len(count)) - np.repeat(tokens.offsets[:-1], tokens.counts)
    start, end = place * frames // count, (place + 1) * frames // count
    even = replace(tokens, start=start.astype(np.int32), state_frames=thirds(end - start))
    assert alignment_fit(replace(corpus, tokens=even)).fault and not alignment_fit(corpus).fault


def test_other_utterances_words_are_refused_though_a_good_model_forced_them(an4, corpora):
    text = read_corpus_text(an4, Spelling(read_lexicon(corpora / "an4/lexicon.txt")))
    recogniser, rows = train_aligner(an4, text, Runner()), np.arange(len(an4.utts))
    others = text.transcripts.take(np.random.default_rng(0).permutation(rows))
    found = align_rows(an4, rows, recogniser, others, Runner())
    assert "out of order" in alignment_fit(with_alignment(an4, CorpusAlignment(rows, found, {}), recogniser)).fault


@pytest.mark.parametrize(
    "command", ["stability", "plan", "similarity", "variation", "split --test=10%", "select --budget=5%"]
)
def test_shuffled_labels_stop_every_analysis(cli, simulated, tmp_path, command):
    rows = [line.rsplit(" ", 1) for line in (simulated / "train.ctm").read_text().splitlines()]
    labels = np.random.default_rng(0).permutation([label for _, label in rows])
    (tmp_path / "bad.ctm").write_text("".join(f"{row[0]} {label}\n" for row, label in zip(rows, labels, strict=True)))
    ran = cli(*command.split(), simulated / "data/train", tmp_path / "bad.ctm", tmp_path / "out")
    assert ran.code == 1 and "bad.ctm does not fit the audio" in ran.err and "kaldi-stab align" in ran.err
    assert not (tmp_path / "out").exists()
