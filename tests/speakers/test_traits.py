import numpy as np
from scipy.stats import f_oneway
from sklearn.metrics import roc_auc_score

from kaldi_stab.speakers.traits import MISSING, associate, make_trait
from kaldi_stab.variation.analysis import explain


def test_numbers_become_ranges_and_gaps_a_level():
    trait = make_trait("age", ["30", "9", "10", None, "41"], ranges=2)
    assert [trait.levels[code] for code in trait.codes] == ["30 to 41", "9 to 10", "9 to 10", MISSING, "30 to 41"]


def test_words_few_numbers_and_empty_tables_stay_as_they_are():
    assert make_trait("t", ["1", "2", "3", "x", "5"]).levels == ("1", "2", "3", "5", "x")
    assert make_trait("t", ["16", "8", "16"]).levels == ("16", "8")
    assert make_trait("t", [None, None]).levels == (MISSING,)


def test_association_agrees_with_scipy_and_scikit_learn():
    rng = np.random.default_rng(0)
    male = rng.random(60) < 0.4
    points = np.round(rng.normal(size=(60, 2)) + male[:, None] * [-1.5, 0], 1)
    values = [*np.where(male, "m", "f").tolist(), None]
    found = associate(make_trait("gender", values), np.vstack([points, [99, 99]]))
    np.testing.assert_allclose(found.p_value, f_oneway(points[male], points[~male]).pvalue)
    assert np.isclose(found.auc[0], roc_auc_score(~male, points[:, 0]))
    assert np.isclose(found.share[0], 1 - (1 - np.corrcoef(male, points[:, 0])[0, 1] ** 2) * 59 / 58)


def test_a_table_a_pair_or_nothing_explains_a_component():
    rng = np.random.default_rng(0)
    first, second = rng.integers(2, size=(2, 80))
    points = 0.2 * rng.normal(size=(80, 3)) + np.column_stack([first, first ^ second, np.zeros(80)])
    tables = {"a": first, "b": second, "name": np.arange(80)}
    traits = [make_trait(name, [f"v{value}" for value in values]) for name, values in tables.items()]
    assert explain(traits, points)[1] == ["a", "a × b", None]
