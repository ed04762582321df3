import numpy as np
import pytest

from kaldi_stab.acoustic.reading import sample_rows
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.training import read_aligned, train_model
from kaldi_stab.audit.adaptation import Adapter
from kaldi_stab.audit.decoys import with_other_transcripts, with_words_missing, with_wrong_words
from kaldi_stab.audit.evidence import Habits, gather_evidence
from kaldi_stab.audit.judge import Examples, train_judge
from kaldi_stab.audit.token_scores import ScoredTokens
from kaldi_stab.audit.word_boundaries import text_in_aligned_phones
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.corpus.tokens import Tokens
from kaldi_stab.formats.lexicon import read_lexicon
from kaldi_stab.jobs.runner import Runner


@pytest.fixture(scope="module")
def corpus(simulated):
    return load_corpus(simulated / "data/train", simulated / "train.ctm")


def sentences(transcripts):
    return [words.tolist() for words in np.split(transcripts.word, transcripts.offsets[1:-1])]


def test_english_words_are_read_off_an_alignment_of_phones(corpora):
    folder = corpora / "speechocean"
    text = text_in_aligned_phones(load_corpus(folder / "data/train", folder / "train.ctm"))
    lexicon, known = read_lexicon(folder / "lexicon.txt"), text.transcripts.pronunciations
    said = [tuple(text.phones[p] for p in phones) for phones in np.split(known.phone, known.phone_offsets[1:-1])]
    is_right = [phones in [own.phones for own in lexicon[word]] for word, phones in zip(text.words, said, strict=True)]
    assert np.array(is_right)[text.transcripts.word].mean() > 0.9


def test_decoys_change_what_they_say_they_change(corpus):
    own, rng = text_in_aligned_phones(corpus).transcripts, np.random.default_rng(0)
    wrong, is_wrong = with_wrong_words(own, own, rng)
    assert np.array_equal(is_wrong, wrong.word != own.word) and 0.1 < is_wrong.mean() < 0.2
    for short, whole in zip(sentences(with_words_missing(own, rng)[0]), sentences(own), strict=True):
        assert 0 < len(short) < len(whole) and set(short) <= set(whole)
    others, changed = with_other_transcripts(own, own, rng)
    assert changed.tolist() == [a != b for a, b in zip(sentences(others), sentences(own), strict=True)]
    assert np.corrcoef(others.counts, own.counts)[0, 1] > 0.7


def test_adaptation_undoes_a_linear_distortion(corpus):
    _, speech = read_aligned(corpus, sample_rows(corpus, 1200), Runner())
    adapter, rng = Adapter.of(train_model(speech, len(corpus.phones) + 1)), np.random.default_rng(0)
    distortion = np.eye(39, dtype=np.float32) + rng.normal(0, 0.1, (39, 39)).astype(np.float32)
    distorted = Speech(speech.rows, speech.frames @ distortion + 2, speech.offsets, speech.tokens)
    plain, restored = (adapter.adapt(own, np.zeros(len(speech.rows), int)).frames for own in (speech, distorted))
    np.testing.assert_allclose(restored, plain, atol=0.25)


def test_utterances_of_which_none_aligns_have_evidence_all_the_same(corpus):
    transcripts = text_in_aligned_phones(corpus).transcripts.take(np.arange(2))
    nothing = ScoredTokens(Tokens.allocate(np.zeros(2, int)), np.zeros(0, int), np.zeros((0, 3)), np.zeros(0))
    evidence = gather_evidence(nothing, transcripts, Habits(np.zeros((30, 4)), np.zeros((2, 4))))
    assert not evidence.is_aligned.any() and np.isfinite(evidence.words).all()
    assert len(evidence.words) == len(transcripts.word)


def test_the_judge_gives_likelihood_ratios_and_does_not_learn_the_faults_in_its_sample():
    rng = np.random.default_rng(0)
    sound, faulty = rng.normal(0, 1, (6000, 3)), rng.normal([2, 0, 0], 1, (2000, 3))
    sound, faulty = np.float32(sound), np.float32(faulty)
    sound[:20, 0] += 5
    kinds = [Examples(values, np.arange(len(values))) for values in (sound, faulty)]
    ratios = train_judge(kinds, 0).log_ratios(kinds[0], is_in_sample=True)[:, 1]
    middling = np.abs(sound[:, 0] - 1) < 1
    assert np.mean(ratios[middling] - (2 * sound[middling, 0] - 2)) == pytest.approx(0, abs=0.15)
    assert np.median(ratios[:20]) > 6
