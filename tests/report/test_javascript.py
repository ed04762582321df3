import json
import re

import numpy as np
import pytest

from kaldi_stab.report.javascript import javascript


def formula(a, b):
    rounded = np.floor(a / 0.3) - np.ceil(-b)
    return rounded * np.maximum(np.log(a), -2) ** 2 + np.minimum(np.sqrt(b), 3) / np.exp(-a) - np.float64(-1.5) * a


def test_a_browser_computes_what_numpy_does(tmp_path, open_page):
    points = np.random.default_rng(0).uniform(0.01, 12, (20, 2))
    (tmp_path / "empty.html").write_text("<body></body>")
    values = f"{points.tolist()}.map((point) => ({javascript(formula, 'a', 'b')})(...point))"
    page = open_page(tmp_path / "empty.html", f"document.title = JSON.stringify({values})")
    assert json.loads(re.search("<title>(.*?)<", page)[1]) == pytest.approx(formula(*points.T), rel=1e-12)


def test_a_formula_that_branches_is_refused():
    with pytest.raises(TypeError, match="branch"):
        javascript(lambda a: 1 if a else 2, "a")
