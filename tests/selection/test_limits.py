import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kaldi_stab import InputError
from kaldi_stab.corpus.budget import Budget, parse_budget
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.selection.candidates import Pool
from kaldi_stab.selection.choose import at_random, choose


@pytest.mark.parametrize(
    ("text", "amount", "name"),
    [("5%", 50, "5pc"), ("2h", 7200, "2h"), (" .5 M", 30, ".5m"), ("90s", 90, "90s"), (12, 12, "12utts")],
)
def test_amounts(text, amount, name):
    budget = parse_budget(text, 1000)
    assert (budget.amount, budget.name, budget.counts_utterances) == (amount, name, text == 12)


@pytest.mark.parametrize("text", ["", "0", "0%", "0.0h", "-1h", "101%", "0.05", "1e3", "nan", "2 days", "9" * 400, "٣"])
def test_other_amounts_are_refused(text):
    with pytest.raises(InputError, match=r"--budget is .*Give"):
        parse_budget(text, 1000)


@pytest.fixture(scope="module")
def corpus(simulated):
    return load_corpus(simulated / "data/dev")


@given(st.floats(20, 500), st.none() | st.floats(8, 40), st.integers(1, 3), st.booleans(), st.integers(0, 999))
def test_limits_hold_and_nothing_more_would_fit(corpus, seconds, cap, groups, keeps, seed):
    pool = Pool(corpus, np.arange(len(corpus.speakers)) % groups, False, cap and Budget("", cap, False))
    kept = {corpus.utts[seed % len(corpus.utts)]} if keeps else set()
    budgets = [Budget("", seconds / 2, False), Budget("", seconds, False)]
    subsets = choose(pool, budgets, kept, at_random(seed), seed)
    assert kept <= subsets[0] <= subsets[1]
    for budget, utts in zip(budgets, subsets, strict=True):
        chosen = pool.holds(utts)
        spare = budget.amount - corpus.seconds[chosen].sum()
        own_spare = (cap or np.inf) - np.bincount(corpus.speaker_of, corpus.seconds * chosen)[corpus.speaker_of]
        assert min(spare, own_spare.min()) > -1e-6
        assert (corpus.seconds > np.minimum(spare, own_spare))[~chosen].all()


def test_a_small_group_gives_all_it_has_and_the_others_share_the_rest(corpus):
    groups = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])
    (utts,) = choose(Pool(corpus, groups), [Budget("", 76, True)], set(), at_random(0), 0)
    assert np.bincount(groups[corpus.speaker_of[np.isin(corpus.utts, list(utts))]]).tolist() == [16, 30, 30]


def test_what_is_kept_counts_toward_its_groups_share(corpus):
    groups, kept = np.arange(10) % 2, set(corpus.utts[:10])
    (utts,) = choose(Pool(corpus, groups), [Budget("", 24, True)], kept, at_random(0), 0)
    assert np.bincount(groups[corpus.speaker_of[np.isin(corpus.utts, list(utts))]]).tolist() == [12, 12]
