import gzip
import random

import pytest
from alignment_files import rows, write

from kaldi_stab import InputError, ragged
from kaldi_stab.formats import blocks
from kaldi_stab.formats.alignment_reader import read_alignment
from kaldi_stab.notes import Notes

CLEAN = "u1 1 0.00 0.10 a\nu1 1 0.10 0.20 é\nu2 1 0.00 0.50 a\n"
ROWS = {"u1": [(0, 0.1, "a"), (0.1, 0.3, "é")], "u2": [(0, 0.5, "a")]}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 200)
    monkeypatch.setattr(ragged, "BATCH_ROWS", 25)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", " \n"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   "),
        CLEAN.replace("\n", " 0.9 lex who\n"),
        "\ufeff" + CLEAN,
        "\n;; 1 2 3 comment\n " + CLEAN,
    ],
)
def test_the_layout_of_a_line_does_not_matter(tmp_path, text):
    assert rows(write(tmp_path / "a.ctm", text)) == ROWS


def test_gzip_is_read_and_a_cut_one_is_refused(tmp_path):
    zipped = gzip.compress(CLEAN.encode())
    assert rows(write(tmp_path / "a.ctm.gz", zipped)) == ROWS
    with pytest.raises(InputError, match="unfinished gzip"):
        rows(write(tmp_path / "b.ctm.gz", zipped[:-6]))


@pytest.mark.parametrize("shuffle", [False, True])
def test_keys_come_whole_in_bounded_batches_whatever_the_order_of_lines(tmp_path, small_blocks, shuffle):
    expected = {f"u{u}": [(i / 8, (i + 1) / 8, f"p{u * i % 7}") for i in range(10)] for u in range(30)}
    lines = [f"{utt} 1 {start} 0.125 {label}\n" for utt, own in expected.items() for start, _, label in own]
    if shuffle:
        random.Random(0).shuffle(lines)
    path = write(tmp_path / "a.ctm", "".join(lines))
    assert rows(path) == expected
    assert max(len(batch.phones.start) for batch in read_alignment(path)) <= 30


def test_scores_survive_runs_of_spaces_and_may_be_missing(tmp_path):
    (batch,) = read_alignment(write(tmp_path / "a.ctm", "u 1 0 1 a\nu 1 1 1 b    -0.5\n"))
    assert str(batch.phones.score.tolist()) == "[nan, -0.5]"


def test_channels_are_separate_entries(tmp_path):
    found = rows(write(tmp_path / "a.ctm", "f A 0 1 a\ng A 0 1 c\nf B 0 2 b\nf A 1 1 a\n"))
    assert found == {("f", "A"): [(0, 1, "a"), (1, 2, "a")], ("f", "B"): [(0, 2, "b")], "g": [(0, 1, "c")]}


def test_only_the_first_alternative_is_kept_even_across_blocks(tmp_path, small_blocks):
    text = "u 1 * * <ALT_BEGIN>\nu 1 0 1 a\nu 1 * * <ALT>\n" + "u 1 0 1 b\n" * 70 + "u 1 * * <ALT_END>\nu 1 1 1 c\n"
    notes = Notes()
    assert rows(write(tmp_path / "a.ctm", text), notes=notes) == {"u": [(0, 1, "a"), (1, 2, "c")]}
    assert f"alternative, skipped: 70 (first: {tmp_path}/a.ctm:4)" in notes.lines()[0]


def test_numbers_are_named_by_a_phone_table(tmp_path):
    table = write(tmp_path / "lang/phones.txt", "<eps> 0\na 1\nb 2\n")
    ctm = write(tmp_path / "a.ctm", "u 1 0 1 2\n")
    assert rows(ctm, phone_table=table) == rows(ctm, lang=table.parent) == {"u": [(0, 1, "b")]}
    with pytest.raises(InputError, match="has phone 3"):
        rows(write(ctm, "u 1 0 1 3\n"), phone_table=table)


@pytest.mark.parametrize("line", ["u 1 0 1", "u 1 0,5 1 a", "u 1 0 -1 a", "u 1 nan 1 a", "u 1 0 1e99 a", "u 0 1 a"])
def test_a_bad_line_is_named_by_its_number(tmp_path, small_blocks, line):
    with pytest.raises(InputError, match=r"a\.ctm:102: not a CTM line"):
        rows(write(tmp_path / "a.ctm", "u 1 0 1 a\n" * 50 + "\n" + "u 1 0 1 a\n" * 50 + line + "\n"))


def test_an_empty_file_and_one_in_another_encoding_are_refused(tmp_path):
    with pytest.raises(InputError, match="no timed labels"):
        rows(write(tmp_path / "a.ctm", ""))
    with pytest.raises(InputError, match=":2: not UTF-8"):
        rows(write(tmp_path / "a.ctm", CLEAN.encode("latin-1")))


def test_real_files_keep_every_plain_line(shared):
    for name in ("lhotse_supervision_with_scores", "sctk_overlap", "sctk_test.arb2004.txt", "sctk_test.cantonese"):
        path = shared / f"formats/ctm/{name}.ctm"
        fields = [line.split() for line in path.read_text().splitlines() if line.strip() and line[0] != ";"]
        found = [(start, label) for own in rows(path).values() for start, _, label in own]
        assert sorted(found) == sorted((float(row[2]), row[4]) for row in fields)


def test_a_file_joined_to_itself_is_read_once_and_says_so(tmp_path):
    text = "\ufeff" + CLEAN + "u2 1 0.5 0 sp\n"
    found = rows(write(tmp_path / "a.ctm", text + text), notes=(notes := Notes()))
    assert found == ROWS | {"u2": [(0, 0.5, "a"), (0.5, 0.5, "sp"), (0.5, 0.5, "sp")]}
    assert notes.lines() == ["Lines that repeat an earlier line, read once: 3 (first: u1 at 0 s)."]


def test_a_folder_of_files_is_one_alignment_and_its_errors_name_the_file(tmp_path, small_blocks):
    write(tmp_path / "u1.ctm", "u1 1 0.00 0.10 a\nu1 1 0.10 0.20 é")
    write(tmp_path / "u1x.ctm", "")
    write(tmp_path / "x/u2.ctm.gz", gzip.compress(b"u2 1 0.00 0.50 a NA lex NA\n"))
    assert rows(tmp_path) == ROWS
    write(tmp_path / "y.ctm", "u3 1 0 1 a\nu3 1 one 1 a\n")
    with pytest.raises(InputError, match=r"y\.ctm:2: not a CTM line"):
        rows(tmp_path)
    write(tmp_path / "y.ctm", "u2 1 0 0.5 word\n")
    with pytest.raises(InputError, match=r"y\.ctm:1: u2 is also aligned in .*u2\.ctm\.gz"):
        rows(tmp_path)


def test_phones_and_words_in_one_folder_are_two_levels(tmp_path):
    write(tmp_path / "phones.ctm", CLEAN)
    write(tmp_path / "words.ctm", "u9 1 0 1 lost\nu1 1 0.0 0.3 aé\n")
    write(tmp_path / "grids/u1.TextGrid", "not read")
    assert rows(tmp_path, "words", words=True, notes=(notes := Notes())) == {"u1": [(0, 0.3, "aé")], "u2": []}
    assert [line.rpartition(": ")[2] for line in notes.lines()] == ["u2).", "u9)."]
    write(tmp_path / "words.ctm", "not read")
    assert rows(tmp_path) == ROWS


def test_label_files_beside_ctms_are_their_transcripts_or_their_source(tmp_path):
    write(tmp_path / "u1.lab", "0 1000000 x\n")
    write(tmp_path / "all.ctm", CLEAN)
    assert rows(tmp_path) == {"u1": [(0, 0.1, "x")]}
    (tmp_path / "all.ctm").rename(tmp_path / "u1.ctm")
    assert rows(tmp_path) == ROWS
