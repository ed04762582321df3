"""Tables on a page sort, filter and link to their files, in a real browser."""

import re

import pytest

from kaldi_stab.report.page import Section, linked_pages, write_report
from kaldi_stab.report.record import make_record
from kaldi_stab.report.tables import Table

VALUES = [2000.5, None, -3.0, 40.0, *range(100, 130)]
SHOW = """
document.title = [...document.querySelectorAll('tbody tr:not([hidden])')].map((row) => row.cells[0].textContent).join();
"""


@pytest.fixture
def report(tmp_path):
    table = Table("a b", "Rows.", {"name": [f"u{row}" for row in range(len(VALUES))], "value": VALUES})
    record = make_record("test", {}, {"seed": 0}) | {"corpora": []}
    with linked_pages({"Plan": "../plan/report.html"}):
        write_report(tmp_path, "Title", ["Answer."], [Section("Rows", tables=[table])], record)
    return tmp_path / "report.html"


def names_after(open_page, report, script):
    return re.search(r"<title>(.*)</title>", open_page(report, script + SHOW))[1].split(",")


def test_numbers_sort_by_value_with_missing_ones_last(open_page, report):
    click = "document.querySelectorAll('th button')[1].click();"
    rising, falling = names_after(open_page, report, click), names_after(open_page, report, click * 2)
    assert rising[:2] + rising[-2:] == ["u2", "u3", "u0", "u1"] and falling[:1] + falling[-2:] == ["u0", "u2", "u1"]


def test_a_filter_keeps_the_rows_with_all_its_words(open_page, report):
    typed = "const box = document.querySelector('input'); box.value = 'U2 12'; box.dispatchEvent(new Event('input'));"
    assert names_after(open_page, report, typed) == [f"u{row}" for row in range(24, 30)]


def test_a_long_table_says_that_it_scrolls_and_files_are_links(open_page, report):
    page = open_page(report)
    assert "34 of 34 rows; scroll for more" in page
    assert re.findall(r'href="(.*?)"', page) == ["../plan/report.html", "a%20b.tsv", "results.json"]


def test_a_column_shares_its_decimals_and_hides_no_small_value():
    table = Table("t", "", {"fit": [8.4, 12.25, None], "p": [0.51234, 2e-7, 0.0], "cost": [1234.5, 20.0, 3.0]})
    columns = [[text for text, _ in column] for column in zip(*table.page_rows(), strict=True)]
    assert columns == [["8.40", "12.25", "–"], ["0.512", "2e-07", "0.000"], ["1,234", "20", "3"]]
