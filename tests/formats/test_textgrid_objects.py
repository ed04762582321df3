import pytest
from alignment_files import rows, textgrid, write
from textgrid import IntervalTier, TextGrid

from kaldi_stab import InputError
from kaldi_stab.api import convert
from kaldi_stab.formats.alignment_reader import read_textgrid_objects


def intervals(grid):
    return {tier.name: [(row.minTime, row.maxTime, row.mark) for row in tier] for tier in grid}


def made(name="phones"):
    grid, tier = TextGrid(), IntervalTier(name)
    tier.add(0.1, 0.25, "a")
    tier.add(0.25, 0.5, 'say "b"' if name != "phones" else "b")
    grid.append(tier)
    return grid


@pytest.mark.parametrize("to", ["textgrid", "mlf", "lab"])
def test_an_aligners_folder_gives_objects_with_words_and_phones(tmp_path, to):
    write(tmp_path / "ali/phones.ctm", "u 1 0 0.1 SIL\nu 1 0.1 0.1 g\nu 1 0.2 0.3 o\n")
    write(tmp_path / "ali/words.ctm", "u 1 0.1 0.4 go\n")
    expected = {
        "words": [(0, 0.1, ""), (0.1, 0.5, "go")],
        "phones": [(0, 0.1, "SIL"), (0.1, 0.2, "g"), (0.2, 0.5, "o")],
    }
    assert intervals(read_textgrid_objects(tmp_path / "ali")["u"]) == expected
    grid = convert(tmp_path / "ali", tmp_path / f"out.{to}", to=to).textgrids()["u"]
    grid.write(str(tmp_path / "u.TextGrid"))
    assert intervals(grid) == intervals(TextGrid.fromFile(tmp_path / "u.TextGrid")) == expected


def test_objects_built_by_hand_are_converted(tmp_path):
    convert({"u": made(), "v": made()}, tmp_path / "a.ctm", to="ctm")
    assert rows(tmp_path / "a.ctm") == {key: [(0.1, 0.25, "a"), (0.25, 0.5, "b")] for key in "uv"}
    copied = convert({"a/b": made("notes")}, tmp_path / "grids", to="textgrid").textgrids()
    assert intervals(copied["a/b"])["notes"][-1] == (0.25, 0.5, 'say "b"')


def test_every_tier_of_a_file_reaches_its_object(tmp_path):
    write(tmp_path / "u.TextGrid", textgrid([("tones", [(0.5, "H*")]), ("notes", [(0, 1, "hum")])], 1))
    tones, notes = read_textgrid_objects(tmp_path)["u"]
    assert (tones[0].time, tones[0].mark, notes[0].mark) == (0.5, "H*", "hum")


@pytest.mark.parametrize(
    ("ali", "error", "message"),
    [
        ({}, InputError, "holds no timed labels"),
        ({"a b": made()}, InputError, "holds white space"),
        ({"u": made("notes")}, InputError, "the TextGrid of u has no tier with a usual name"),
        ({"u": "u.TextGrid"}, TypeError, "'u' maps to a str"),
        (made(), TypeError, "not a TextGrid"),
    ],
)
def test_other_objects_are_refused_by_name(ali, error, message):
    with pytest.raises(error, match=message):
        rows(ali)
