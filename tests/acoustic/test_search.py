"""The graph and the beam search, against a search of every path."""

import itertools

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from kaldi_stab.acoustic.aligning import align_speech
from kaldi_stab.acoustic.front_end import DIM
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_loop import PhoneLoop, edit_distances, phone_bigram
from kaldi_stab.acoustic.phone_set import PAUSE
from kaldi_stab.acoustic.search import Beam
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.transcripts import _LEXICON_WEIGHT, _PAUSE_COST, NO_WORD, Pronunciations, Transcripts
from kaldi_stab.acoustic.tying import Tying
from kaldi_stab.corpus.tokens import Tokens
from kaldi_stab.gaussians.mixture import Mixture
from kaldi_stab.ragged import offsets_of

PHONES = 5
WORDS = [[((2,), 0.0), ((3, 4), -0.3)], [((4,), 0.0)], [((3,), 0.0), ((2,), -0.1)]]
WIDE = Beam((1e4,), 10_000)


def random_model(rng, spread=0.3):
    """Every context has a pdf of its own."""
    pdf = np.arange(PHONES * 3 * PHONES, dtype=np.int32).reshape(PHONES, 3, PHONES)
    pdf[:, 1] = pdf[:, 1, :1]
    pdf[PAUSE] = pdf[PAUSE, :, :1]
    count = pdf.size
    gaussians = Mixture(np.ones(count), rng.normal(0, spread, (count, DIM)), rng.uniform(0.8, 1.2, (count, DIM)))
    return AcousticModel(Tying(np.arange(PHONES), pdf), gaussians, np.arange(count + 1), rng.uniform(0.3, 0.8, count))


def transcripts_of(*lines):
    variants = [variant for word in WORDS for variant in word]
    known = Pronunciations(
        offsets_of([len(word) for word in WORDS]),
        np.array([weight for _, weight in variants]),
        offsets_of([len(phones) for phones, _ in variants]),
        np.array([phone for phones, _ in variants for phone in phones], np.int16),
    )
    return Transcripts(offsets_of([len(line) for line in lines]), np.concatenate(lines).astype(np.int32), known)


def speech_of(*utterances):
    no_tokens = Tokens.allocate(np.zeros(len(utterances), np.int64))
    offsets = offsets_of([len(frames) for frames in utterances])
    return Speech(np.arange(len(utterances)), np.vstack(utterances).astype(np.float32), offsets, no_tokens)


def chain_pdfs(model, phones):
    around = [PAUSE, *phones, PAUSE]
    sides = zip(around, phones, around[2:], strict=False)
    return [
        model.tying.pdf[phone, state, side]
        for left, phone, right in sides
        for state, side in enumerate((left, 0, right))
    ]


def best_score(model, frames, phones):
    """Viterbi over one chain of states, with scipy's densities."""
    pdfs = chain_pdfs(model, phones)
    normal = [multivariate_normal(model.gaussians.means[p], model.gaussians.covariances[p]) for p in pdfs]
    scores = np.column_stack([density.logpdf(frames) for density in normal])
    stay = model.self_loop[pdfs]
    best = np.r_[scores[0, 0], np.full(len(pdfs) - 1, -np.inf)]
    for row in scores[1:]:
        best = row + np.maximum(best + np.log(stay), np.r_[-np.inf, (best + np.log1p(-stay))[:-1]])
    return best[-1]


def ways_to_say(words):
    for variants in itertools.product(*(WORDS[word] for word in words)):
        for pauses in itertools.product([0, 1], repeat=len(words) + 1):
            phones = [PAUSE] * pauses[0]
            for (spoken, _), pause in zip(variants, pauses[1:], strict=True):
                phones += [*spoken, *[PAUSE] * pause]
            yield phones, _LEXICON_WEIGHT * sum(weight for _, weight in variants) - _PAUSE_COST * sum(pauses[1:-1])


@pytest.mark.parametrize("seed", range(4))
def test_alignment_finds_the_best_of_all_pronunciations_and_pauses(seed):
    rng = np.random.default_rng(seed)
    model, lines = random_model(rng), [rng.integers(0, 3, 2), rng.integers(0, 3, 1)]
    utterances = [rng.normal(size=(20, DIM)), rng.normal(size=(13, DIM))]
    found = align_speech(model, speech_of(*utterances), transcripts_of(*lines), WIDE)
    for place, (frames, words) in enumerate(zip(utterances, lines, strict=True)):
        best, _ = max(ways_to_say(words), key=lambda way: best_score(model, frames, way[0]) + way[1])
        own = found.take(np.array([place]))
        assert own.tokens.phone.tolist() == best and own.tokens.length.sum() == len(frames)
        assert ((own.position == NO_WORD) == (own.tokens.phone == PAUSE)).all()
        assert own.position.max() == len(words) - 1


def test_too_few_frames_give_no_path_and_leave_the_others_alone():
    rng = np.random.default_rng(0)
    speech = speech_of(rng.normal(size=(5, DIM)), rng.normal(size=(3, DIM)))
    found = align_speech(random_model(rng), speech, transcripts_of([1, 1], [1]))
    assert found.tokens.counts.tolist() == [0, 1] and found.tokens.state_frames.tolist() == [[1, 1, 1]]


def spoken(rng, model, phones):
    pdfs = chain_pdfs(model, phones)
    lengths = rng.integers(1, 6, len(pdfs))
    return model.gaussians.means[np.repeat(pdfs, lengths)] + rng.normal(0, 0.3, (lengths.sum(), DIM)), lengths


def test_a_recording_that_outgrows_the_trace_is_aligned_exactly():
    rng = np.random.default_rng(0)
    model, words = random_model(rng, spread=1), rng.integers(0, 3, 25_000)
    frames, lengths = spoken(rng, model, [WORDS[word][0][0][0] for word in words])
    found = align_speech(model, speech_of(frames), transcripts_of(words))
    assert np.array_equal(found.tokens.state_frames.ravel(), lengths)


def test_the_phone_loop_hears_the_phones_that_were_said():
    rng = np.random.default_rng(0)
    model, phones = random_model(rng, spread=1), [PAUSE, *rng.integers(2, PHONES, 40), PAUSE]
    loop = PhoneLoop(model, np.full((PHONES, PHONES), np.log(1 / PHONES)))
    heard = loop.decode(speech_of(spoken(rng, model, phones)[0]))
    assert heard.tokens.phone.tolist() == phones
    assert [count.tolist() for count in loop.errors(heard)] == [[0], [40]]
    assert np.allclose(np.exp(phone_bigram(heard.tokens, PHONES)).sum(axis=1), 1)


def test_edit_distances_of_known_pairs():
    first, second = ["kitten", "", "flaw", "same"], ["sitting", "abc", "lawn", "same"]
    packed = [
        (np.frombuffer("".join(side).encode(), np.uint8), offsets_of(list(map(len, side)))) for side in (first, second)
    ]
    assert edit_distances(*packed[0], *packed[1]).tolist() == [3, 3, 2, 0]
