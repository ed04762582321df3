import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_corpus import edit, write_corpus

from kaldi_stab import InputError
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.table import read_table, write_table

WORDS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)


@given(st.dictionaries(WORDS, st.lists(WORDS, min_size=1, max_size=3).map("  ".join)))
def test_tables_survive_writing_in_byte_order_and_a_windows_editor(tmp_path_factory, table):
    path = tmp_path_factory.getbasetemp() / "table"
    write_table(path, table)
    keys = [line.split()[0] for line in path.read_bytes().splitlines()]
    assert keys == sorted(keys) and read_table(path) == table
    path.write_text("\ufeff" + "".join(f" {key}\t{value} \r\n\r\n" for key, value in table.items()), newline="")
    assert read_table(path) == table


def test_durations_come_from_utt2dur_then_segments_then_frames(tmp_path):
    data, _, matrices = write_corpus(tmp_path)
    assert read_data_dir(data).durations["s0-0"] == pytest.approx(0.6)
    for name, value, seconds in (("segments", "r 1.0 1.61", 0.61), ("utt2dur", "0.62", 0.62)):
        write_table(data / name, dict.fromkeys(matrices, value))
        assert read_data_dir(data).durations["s0-0"] == pytest.approx(seconds)


@pytest.mark.parametrize(("seconds", "shift"), [(0.62, 0.01), (1.81, 0.03), (0.77, 0.0125)])
def test_without_a_frame_shift_file_it_follows_from_durations(tmp_path, seconds, shift):
    data, _, matrices = write_corpus(tmp_path)
    write_table(data / "utt2dur", dict.fromkeys(matrices, seconds))
    assert read_data_dir(data).frame_shift == shift


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("utt2spk", lambda text: text + "s0-0 s0\n", "utt2spk:13: the key s0-0 is repeated"),
        ("utt2spk", lambda text: text + "lonely\n", "utt2spk:13: lonely has no value"),
        ("utt2spk", lambda text: "", "not a Kaldi data directory"),
        ("utt2dur", lambda text: text.replace("0.6", "0,6", 1), "utt2dur: s0-0 has '0,6'"),
        ("utt2dur", lambda text: text.replace("0.6", "nan", 1), "utt2dur: s0-0 has 'nan'"),
        ("utt2dur", lambda text: text.partition("\n")[2], "utt2dur has no line for s0-0"),
    ],
)
def test_a_bad_table_is_named_with_its_line_or_utterance(tmp_path, name, change, message):
    data, _, matrices = write_corpus(tmp_path)
    write_table(data / "utt2dur", dict.fromkeys(matrices, 0.6))
    edit(data / name, change)
    with pytest.raises(InputError, match=message):
        _ = read_data_dir(data).durations
