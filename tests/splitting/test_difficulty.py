from functools import cache

import numpy as np
import pytest

from kaldi_stab.splitting.difficulty import best_phones, edit_distance


def slow_search(scores, transitions):
    """Keeps each state's best score with its whole path."""
    phones = range(len(transitions))
    paths = {(p, 0): (scores[0, 3 * p], (p,)) for p in phones}
    for row in scores[1:]:
        reached = {}
        for (p, s), (score, path) in paths.items():
            onward = [(p, s + 1, 0, path)] if s < 2 else [(q, 0, transitions[p, q], (*path, q)) for q in phones]
            for q, state, cost, longer in [(p, s, 0, path), *onward]:
                reached.setdefault((q, state), []).append((score + cost + row[3 * q + state], longer))
        paths = {state: max(ways) for state, ways in reached.items()}
    return list(max(paths[p, 2] for p in phones)[1])


@pytest.mark.parametrize("seed", range(10))
def test_the_search_finds_the_best_path(seed):
    rng = np.random.default_rng(seed)
    scores = 3 * rng.normal(size=(25, 15)).astype(np.float32)
    transitions = np.log(rng.dirichlet(np.ones(5), 5)).astype(np.float32)
    assert best_phones(scores, transitions, 2).tolist() == slow_search(scores.repeat(2, axis=0), transitions)


def test_an_utterance_too_short_for_a_phone_gives_one_phone():
    assert len(best_phones(np.zeros((1, 6), np.float32), np.zeros((2, 2), np.float32), 2)) == 1


def test_edit_distance_follows_its_definition():
    @cache
    def slow(a, b):
        if not a or not b:
            return len(a) + len(b)
        return min(slow(a[1:], b) + 1, slow(a, b[1:]) + 1, slow(a[1:], b[1:]) + (a[0] != b[0]))

    rng = np.random.default_rng(0)
    for _ in range(100):
        a, b = (rng.integers(3, size=rng.integers(8)) for _ in range(2))
        assert edit_distance(a, b) == slow(tuple(a), tuple(b))
