import subprocess

import pytest
from alignment_files import rows, textgrid, write

from kaldi_stab import InputError
from kaldi_stab.api import convert
from kaldi_stab.formats.praat.parser import read_grids

DUMP = """form Dump
    sentence list
endform
Text writing preferences: "UTF-8"
paths = Read Strings from raw text file: list$
files = Get number of strings
for file to files
    selectObject: paths
    path$ = Get string: file
    Read from file: path$
    appendInfo: "\x1d"
    tiers = Get number of tiers
    for tier to tiers
        name$ = Get tier name: tier
        appendInfo: "\x1e", name$
        intervals = Is interval tier: tier
        if intervals
            n = Get number of intervals: tier
            for i to n
                start = Get start time of interval: tier, i
                end = Get end time of interval: tier, i
                label$ = Get label of interval: tier, i
                appendInfo: "\x1f", start, " ", end, " ", label$
            endfor
        else
            n = Get number of points: tier
            for i to n
                start = Get time of point: tier, i
                label$ = Get label of point: tier, i
                appendInfo: "\x1f", start, " ", start, " ", label$
            endfor
        endif
    endfor
endfor
"""
PHONES = [(0, 0.5, "ʃ"), (0.5, 1, 'say "a"\n1 ! 2')]


def praat_reading(praat, paths, folder):
    """For each file, each tier's name and rows, as Praat has them."""
    listing = write(folder / "list.txt", "".join(f"{path}\n" for path in paths))
    done = subprocess.run([praat, "--run", "--utf8", write(folder / "dump.praat", DUMP), listing], capture_output=True)
    assert done.returncode == 0, done.stderr

    def tier(text):
        name, *items = text.split("\x1f")
        return name, [(float(start), float(end), label) for start, end, label in (i.split(" ", 2) for i in items)]

    return [[tier(text) for text in grid.split("\x1e")[1:]] for grid in done.stdout.decode().split("\x1d")[1:]]


def our_reading(paths):
    def items(tier):
        found = list(zip(tier.start.tolist(), tier.end.tolist(), (tier.symbols[i] for i in tier.label), strict=True))
        # Praat puts a blank interval in an empty tier.
        return found or ([] if tier.is_points else [(*tier.span, "")])

    return [[(tier.name, items(tier)) for tier in grid.tiers] for grid in read_grids(paths)]


def test_real_files_read_as_in_praat_and_their_copies_open_the_same(praat, shared, tmp_path):
    paths = sorted((shared / "formats/textgrid").glob("*.TextGrid"))
    assert len(paths) == 51
    expected = praat_reading(praat, paths, tmp_path)
    assert our_reading(paths) == expected
    for path in paths:
        write(tmp_path / "in" / path.name, path.read_bytes())
    convert(tmp_path / "in", tmp_path / "out", to="textgrid")
    assert praat_reading(praat, [tmp_path / "out" / path.name for path in paths], tmp_path) == expected


def test_praat_opens_awkward_labels_and_times_with_the_same_intervals(praat, tmp_path):
    ctm = 'u 1 0.00005 0.09995 "\nu 1 0.1 0.2 ʃ\nu 1 0.3 0 sp\nu 1 0.3 0.25 a\nu 1 0.5 0.1 b\nu 1 3599.99 0.01 !\n'
    result = convert(write(tmp_path / "a.ctm", ctm), tmp_path / "out", to="textgrid", tier_name='my "tier"')
    items = [(0, 5e-5, ""), (5e-5, 0.1, '"'), (0.1, 0.3, "ʃ"), (0.3, 0.5, "a"), (0.5, 0.6, "b")]
    items += [(0.6, 3599.99, ""), (3599.99, 3600, "!")]
    assert praat_reading(praat, [tmp_path / "out/u.TextGrid"], tmp_path) == [[('my "tier"', items)]]
    assert "no length, which a TextGrid cannot hold: 1 (first: u at 0.3 s)" in result.summary[1]
    assert "cut short" in result.summary[2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_line_ends_quotes_and_comments(tmp_path, encoding, newline):
    text = textgrid([("phones", PHONES)], 1).replace("<exists>", '<exists> ! 3 "tiers"').replace("\n", newline)
    assert rows(write(tmp_path / "u.TextGrid", text.encode(encoding))) == {"u": PHONES}


def test_empty_labels_are_gaps_which_can_be_filled(tmp_path):
    grid = write(tmp_path / "u.TextGrid", textgrid([("phones", [(0, 1, ""), (1, 2, " a "), (2, 3, " ")])], 3))
    assert rows(grid) == {"u": [(1, 2, "a")]}
    convert(grid, tmp_path / "a.ctm", to="ctm", gap_label="sil")
    assert rows(tmp_path / "a.ctm") == {"u": [(0, 1, "sil"), (1, 2, "a"), (2, 3, "sil")]}


@pytest.mark.parametrize("end", [0.1 + 0.2, 0.3 + 1e-7, 0.3 - 1e-7])
def test_neighbours_that_differ_by_rounding_become_one_boundary(tmp_path, end):
    grid = write(tmp_path / "u.TextGrid", textgrid([("phones", [(0, end, "a"), (0.3, 1, "b")])], 1))
    assert len(convert(grid, tmp_path / "out", to="textgrid", tier="phones").summary) == 1
    assert our_reading([tmp_path / "out/u.TextGrid"]) == [[("phones", [(0, 0.3, "a"), (0.3, 1, "b")])]]


def test_two_points_at_one_time_are_both_read_and_the_loss_is_reported(tmp_path):
    grid = write(tmp_path / "u.TextGrid", textgrid([("tones", [(0.5, "H"), (0.5, "L")])], 1))
    assert rows(grid, tier="tones") == {"u": [(0.5, 0.5, "H"), (0.5, 0.5, "L")]}
    assert "Praat cannot hold: 1" in convert(grid, tmp_path / "out", to="textgrid").summary[1]
    assert our_reading([tmp_path / "out/u.TextGrid"]) == [[("tones", [(0.5, 0.5, "H")])]]


@pytest.mark.parametrize(
    "names", [("words", "phones"), ("ORT", "MAU", "KAN"), ("Ann - word", "Ann - phone"), ("Word", "PHONE", "segment")]
)
def test_the_aligners_tier_names_are_recognised(tmp_path, names):
    grid = write(tmp_path / "u.TextGrid", textgrid([(name, [(0, 1, str(i))]) for i, name in enumerate(names)], 1))
    assert (rows(grid, "words"), rows(grid)) == ({"u": [(0, 1, "0")]}, {"u": [(0, 1, "1")]})


def test_each_speaker_has_an_entry(tmp_path):
    grid = write(tmp_path / "u.TextGrid", textgrid([("A B - phones", [(0, 1, "a")]), ("C - phones", [(0, 1, "c")])], 1))
    assert rows(grid) == {("u", "A_B"): [(0, 1, "a")], ("u", "C"): [(0, 1, "c")]}
    assert rows(grid, tier="C - phones") == {"u": [(0, 1, "c")]}


@pytest.mark.parametrize("names", [("x", "y"), ("phones", "phones")])
def test_an_unclear_phone_tier_lists_the_candidates_and_a_number_picks_one(tmp_path, names):
    grid = write(tmp_path / "u.TextGrid", textgrid([(name, [(0, 1, f"p{i}")]) for i, name in enumerate(names)], 1))
    with pytest.raises(InputError, match=f"--tier .*: 1 '{names[0]}', 2 '{names[1]}'"):
        rows(grid)
    assert rows(grid, tier="2") == {"u": [(0, 1, "p1")]}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("derived/mary_binary", "binary layout.*Save as text file"),
        ("derived/mary_chronological", "chronological layout.*Save as text file"),
        ("synthetic/count_big", "ends too soon"),
        ("synthetic/count_small", "more tiers or intervals"),
        ("synthetic/reversed", "interval 2 .* ends before it starts"),
    ],
)
def test_unreadable_files_say_why(shared, name, message):
    with pytest.raises(InputError, match=message):
        rows(shared / f"formats/textgrid/{name}.TextGrid")
