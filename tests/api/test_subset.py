import json

import pytest
from small_corpus import contents, shell

from kaldi_stab import InputError
from kaldi_stab.api import subset
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.data_dir_writer import write_subset
from kaldi_stab.notes import Notes

SOURCE = {
    "utt2spk": "a-1 a\na-2 a\nb-1 b\nc-1 c\n",
    "spk2utt": "a a-1 a-2\nb b-1\nc c-1\n",
    "text": "a-1 one\na-2 две\nb-1 three\nc-1 four\n",
    "segments": "a-1 r1 0 1\na-2 r2 0 1.5\nb-1 r2 2 3\nc-1 r3 0 1\n",
    "wav.scp": "r1 one.wav\nr2 sox  two.wav   -t wav - |\nr3 three.wav\nunused four.wav\n",
    "reco2file_and_channel": "r1 r1 A\nr2 r2 A\nr3 r3 A\n",
    "stm": ";; comment\nr1 A a 0 1 one\nr2 A b 2 3 three\n",
    "spk2gender": "a f\nb m\nc f\n",
    "frame_shift": "0.01\n",
    "utt2mood": "a-2 glad\nc-1 sad\n",
    "spk2age": "a 7\nb 8\nc 9\n",
    "reco2room": "r2 hall\nr3 booth\n",
}


@pytest.fixture
def source(tmp_path):
    (tmp_path / "data").mkdir()
    for name, text in SOURCE.items():
        (tmp_path / "data" / name).write_text(text)
    (tmp_path / "list").write_text("b-1\na-2 anything\nstranger\n")
    return tmp_path / "data"


def test_every_table_is_cut_by_its_kind_of_key(source, tmp_path):
    result = subset(source, tmp_path / "out", utt_list=tmp_path / "list")
    written = {name: text.decode() for name, text in contents(tmp_path / "out").items()}
    assert written["spk2utt"] == "a a-2\nb b-1\n" and written["utt_list"] == "a-2\nb-1\n"
    assert written["wav.scp"] == "r2 sox  two.wav   -t wav - |\n"
    assert written["stm"] == ";; comment\nr2 A b 2 3 three\n"
    assert [written[name] for name in ("utt2mood", "spk2age", "reco2room")] == ["a-2 glad\n", "a 7\nb 8\n", "r2 hall\n"]
    assert "1 (first: stranger)" in result.summary[1]
    assert json.loads(written["results.json"])["inputs"] == {"data": str(source)}


def test_it_equals_kaldis_subset_and_passes_kaldis_validation(source, tmp_path, recipe):
    subset(source, recipe / "ours", utt_list=tmp_path / "list")
    shell(f"utils/subset_data_dir.sh --utt-list {tmp_path}/list {source} theirs", recipe)
    shell("utils/validate_data_dir.sh --no-feats --non-print ours", recipe)
    ours, theirs = contents(recipe / "ours"), contents(recipe / "theirs")
    assert len(theirs) == 9 and {name: ours[name] for name in theirs} == theirs


def test_a_list_from_another_corpus_shows_an_id_of_each(source, tmp_path):
    (tmp_path / "list").write_text("stranger\n")
    with pytest.raises(InputError, match=r"stranger.*a-1"):
        subset(source, tmp_path / "out", utt_list=tmp_path / "list")
    assert not (tmp_path / "out").exists()


def test_ids_that_no_ordering_makes_valid_are_explained(tmp_path):
    (tmp_path / "utt2spk").write_text("1_a 1\n13_a 13\n")
    with pytest.raises(InputError, match=r"utt2spk.*13_a sorts before 1_a.*hyphen"):
        subset(tmp_path, tmp_path / "out", utt_list=tmp_path / "utt2spk")
    assert not (tmp_path / "out").exists()


def test_python_callers_may_give_the_ids_themselves(source, tmp_path):
    assert subset(source, tmp_path / "out", utt_list=["b-1", "a-2", "b-1"]).utts == ["a-2", "b-1"]
    assert (tmp_path / "out/utt2spk").read_text() == "a-2 a\nb-1 b\n"


@pytest.mark.parametrize("words", ["谢谢 你".encode("gbk"), "déjà".encode("latin-1"), b"\xd0\xbb \xc2\xa0"])
def test_transcripts_in_any_encoding_are_copied_byte_for_byte(source, tmp_path, words):
    (source / "text").write_bytes(b"a-1 one\na-2 " + words + b"\nb-1 \xff\nc-1 four\n")
    (tmp_path / "list").write_bytes(b"a-2 " + words)
    subset(source, tmp_path / "out", utt_list=tmp_path / "list")
    assert (tmp_path / "out/text").read_bytes() == b"a-2 " + words + b"\n"


def test_a_reco2dur_of_other_ids_is_left_out_and_named(source, tmp_path):
    (source / "reco2dur").write_text("a-1 1\na-2 1.5\n")
    summary = subset(source, tmp_path / "out", utt_list=["a-1"]).summary
    assert not (tmp_path / "out/reco2dur").exists() and "reco2dur, which was left out" in summary[1]


def test_a_table_of_other_ids_is_not_sent_to_fix_data_dir_which_would_empty_the_directory(source, tmp_path):
    (source / "text").write_text("A-1 one\n")
    with pytest.raises(InputError, match=r"text has no line for a-1 .* Its ids are such as A-1\. Correct"):
        subset(source, tmp_path / "out", utt_list=["a-1"])


def test_speaker_tables_from_a_spreadsheet_come_out_as_kaldis(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/utt2spk").write_text("007-1 007\n012-1 012\n")
    (tmp_path / "data/spk2age").write_text("speaker,age\r\n7,31\r\n12,40\r\n")
    (tmp_path / "data/spk2gender").write_text("007;Male\n012;F\n")
    summary = subset(tmp_path / "data", tmp_path / "out", utt_list=["007-1"]).summary
    assert [(tmp_path / "out" / name).read_text() for name in ("spk2age", "spk2gender")] == ["007 31\n", "007 m\n"]
    assert "match no id, not copied: 1 (first: speaker)" in summary[1]


def test_a_stray_line_is_counted_once_however_many_subsets_are_written(tmp_path):
    (tmp_path / "utt2spk").write_text("007-1 007\n012-1 012\n")
    (tmp_path / "spk2age").write_text("speaker,age\n7,31\n12,40\n")
    data, notes = read_data_dir(tmp_path), Notes()
    for utt in data.utt2spk:
        write_subset(tmp_path / utt, data, [utt], notes)
    assert notes.lines() == [f"Entries of {tmp_path / 'spk2age'} that match no id, not copied: 1 (first: speaker)."]


def test_the_ids_of_a_directory_from_lhotse_need_not_sort_as_their_speakers(tmp_path):
    tables = {"utt2spk": "x b\ny a\nz b\n", "segments": "x r 0 1\ny r 1 2\nz r 2 3\n", "wav.scp": "r r.wav\n"}
    (tmp_path / "data").mkdir()
    for name, text in (tables | {"reco2dur": "r 3\n", "utt2dur": "x 1\ny 1\nz 1\n"}).items():
        (tmp_path / "data" / name).write_text(text)
    subset(tmp_path / "data", tmp_path / "part", utt_list=["x", "y"])
    subset(tmp_path / "part", tmp_path / "again", utt_list=["x", "y"])
    assert (tmp_path / "again/utt2spk").read_text() == "x b\ny a\n"
