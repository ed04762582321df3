from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from kaldi_stab.acoustic.reading import read_components
from kaldi_stab.corpus.budget import Budget
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.selection.candidates import Pool, find_candidates
from kaldi_stab.selection.check import WorthCheck
from kaldi_stab.selection.clarity import measure_clarity
from kaldi_stab.selection.coverage import (
    CONCENTRATION_PENALTY,
    Concentration,
    Coverage,
    Triphones,
    phone_numbers,
)
from kaldi_stab.selection.guessing import Phones, guess_phones
from kaldi_stab.selection.model_fit import EMPTY, PRIOR_FRAMES, ModelFit
from kaldi_stab.selection.search import ADD, REMOVE, Search
from kaldi_stab.selection.survey import survey_corpus
from kaldi_stab.selection.target import likeness_of

SECONDS = 15


@pytest.fixture(scope="module")
def whole(simulated):
    return load_corpus(simulated / "data/dev", simulated / "dev.ctm")


@pytest.fixture(scope="module")
def corpus(whole):
    return whole.take(np.arange(0, 64, 4))


@pytest.fixture(scope="module")
def candidates(corpus):
    """Room for three more rows beside row 0, so that item i is row i + 1."""
    return find_candidates(Pool(corpus, np.zeros(len(corpus.speakers), int)), Budget("", 4, True), corpus.utts[:1], 0)


@pytest.fixture(scope="module")
def survey(whole):
    return survey_corpus(whole, np.arange(len(whole.utts)), 300, False, Runner(), 0)


@pytest.fixture(scope="module")
def slow_statistics(corpus, survey):
    """(rows, Gaussians, WIDTH), frame by frame."""
    front_end, model = survey.front_end, survey.model
    speech = front_end.apply(read_components(corpus, np.arange(len(corpus.utts)), front_end, Runner()))
    means, deviations = model.gaussians.means, np.sqrt(model.gaussians.covariances)
    rows, pdfs = np.repeat(speech.rows, speech.lengths), model.frame_pdfs(speech)
    totals = np.zeros((len(corpus.utts), *survey.statistics.shape))
    for pdf in np.unique(pdfs[pdfs >= 0]):
        own, frames = np.flatnonzero(model.pdf_of_gaussian == pdf), speech.frames[pdfs == pdf]
        scores = stats.norm.logpdf(frames[:, None], means[own], deviations[own]).sum(axis=2)
        gaussian = own[(scores + np.log(model.gaussians.weights[own])).argmax(axis=1)]
        z = (frames - means[gaussian]) / deviations[gaussian]
        each = np.column_stack([np.ones(len(z)), z, (z * z - 1) / np.sqrt(2), np.zeros(len(z))])
        np.add.at(totals, (rows[pdfs == pdf], gaussian), each)
    return totals


def spelled_triphones(corpus, row):
    names = ["", *(corpus.phones[p] * int(corpus.is_speech[p]) for p in corpus.tokens.take(np.array([row])).phone), ""]
    return Counter(tuple(names[i - 1 : i + 2]) for i in range(len(names)) if names[i])


@pytest.fixture
def terms(corpus, candidates, survey, slow_statistics):
    """Each term, fresh, with the value of some rows written out as the docs give it."""
    kept = np.array([0])
    fit = ModelFit(corpus, survey, candidates, kept, SECONDS, Runner())
    triphones = Triphones.of(corpus.tokens, phone_numbers(corpus))
    spelled = [spelled_triphones(corpus, row) for row in range(len(corpus.utts))]
    wanted = {triphone: count / 4 for triphone, count in sum(spelled, Counter()).items()}
    ordinary = sum(count**1.5 / (count + 1) ** 0.5 for count in wanted.values())

    def fit_value(rows):
        total, aim = slow_statistics[rows].sum(axis=0), fit.aim
        residual = total - total[:, :1] * aim.target - PRIOR_FRAMES * aim.step
        cost = ((residual**2).sum(axis=1) + EMPTY) / (total[:, 0] + PRIOR_FRAMES) ** 2
        return aim.reward @ total[:, 0] - aim.weight @ cost

    def coverage_value(rows):
        held = sum((spelled[row] for row in rows), Counter())
        return 2 * sum(np.sqrt(wanted[triphone] * count) for triphone, count in held.items()) / ordinary

    def concentration_value(rows):
        shares = np.bincount(corpus.speaker_of[rows], corpus.seconds[rows]) / SECONDS
        return -CONCENTRATION_PENALTY * shares @ shares

    coverage = Coverage(triphones, triphones.totals(np.full(len(corpus.utts), 1 / 4)), candidates, kept)
    return {
        "fit": (fit, fit_value),
        "coverage": (coverage, coverage_value),
        "concentration": (Concentration(corpus, candidates, kept, SECONDS), concentration_value),
    }


@pytest.mark.parametrize("name", ["fit", "coverage", "concentration"])
def test_gains_are_the_changes_in_the_value(terms, name):
    term, value = terms[name]
    for item, sign in (2, ADD), (4, ADD), (8, ADD), (4, REMOVE):
        term.move(item, sign)
    added = [value([0, 3, 9, row]) - value([0, 3, 9]) for row in (1, 5, 12)]
    assert term.gains(np.array([0, 4, 11]), ADD) == pytest.approx(added, rel=0.01, abs=1e-3)
    assert term.gains(np.array([8]), REMOVE) == pytest.approx([value([0, 3]) - value([0, 3, 9])], rel=0.01, abs=1e-3)


def test_the_search_finds_one_of_the_best_subsets(terms, candidates):
    def total(items):
        return sum(value([0, *(np.array(items) + 1)]) for _, value in terms.values())

    chosen, others = Search([term for term, _ in terms.values()], candidates.limits).run(refills=3)
    assert len(chosen) == 3 and sorted([*chosen, *others]) == list(range(15))
    assert total(chosen) >= np.quantile(list(map(total, combinations(range(15), 3))), 0.99)


def test_wrong_labels_and_pauses_are_not_clear_speech(whole):
    row = np.repeat(np.arange(len(whole.utts)), whole.tokens.counts)
    phone, is_speech = whole.tokens.phone.copy(), whole.is_speech[whole.tokens.phone]
    mislabelled, silenced = is_speech & (row < 5), is_speech & (row == 5)
    phone[mislabelled] = np.random.default_rng(0).permutation(phone[mislabelled])
    phone[silenced] = whole.is_speech.argmin()
    spoilt = replace(whole, tokens=replace(whole.tokens, phone=phone))
    clarity = measure_clarity(spoilt, np.arange(len(whole.utts)), Runner(), 0)
    rates = clarity.shares() / whole.seconds
    assert clarity.shares().sum() == pytest.approx(1) and (clarity.clear <= clarity.spoken + 1e-9).all()
    assert rates[5] == 0 and rates[:5].max() < np.quantile(rates[6:], 0.01)


@pytest.mark.parametrize(
    ("aligned_rows", "expected", "least"), [(0, Phones.SEGMENTED, 0.7), (200, Phones.RECOGNISED, 0.9)]
)
def test_guessed_phones_number_about_as_many_as_real_ones(corpora, aligned_rows, expected, least):
    corpus = load_corpus(corpora / "an4/data/train", corpora / "an4/train.ctm").take(np.arange(400))
    kept = corpus.tokens.take(np.arange(aligned_rows))
    partly = replace(corpus, tokens=replace(kept, offsets=np.pad(kept.offsets, (0, 400 - aligned_rows), "edge")))
    guessed, phones = guess_phones(partly, Runner(), 0)
    real, found = (Triphones.of(each.tokens, phone_numbers(each)).counts[200:] for each in (corpus, guessed))
    assert phones is expected and np.corrcoef(real, found)[0, 1] > least
    assert 0.6 < found.sum() / real.sum() < 1.6


def test_the_speakers_of_the_users_cluster_are_the_likest_and_none_outdoes_the_users():
    vectors = np.random.default_rng(0).normal(0, 1, (53, 200))
    vectors[:13, :50] += 2
    vectors[3:5, :50] += [[4], [8]]
    likeness = likeness_of(vectors[3:], vectors[:3])
    assert likeness[:10].min() > likeness[10:].max() and likeness[0] == likeness[1]


def check_of(chosen, doubled):
    random = np.array([0.5, 0.4, 0.6, 0.45, 0.55])
    return WorthCheck(np.ones(5), False, random - chosen, random, random - doubled)


def test_the_worth_is_two_to_the_power_of_the_gain_in_doublings():
    gains = np.array([0.01, 0.02, 0.03, 0.02, 0.02])
    ends = stats.t.interval(0.9, 4, gains.mean(), stats.sem(gains))
    assert check_of(gains, 0.04).worth() == pytest.approx(2 ** (np.array([0.02, *ends]) / 0.04))


def test_no_worth_is_given_where_more_speech_does_not_help():
    assert check_of(0.02, np.array([0.01, -0.01, 0.02, -0.01, 0])).worth() is None
