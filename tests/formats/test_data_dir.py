import numpy as np
import pytest
from alignment_files import data_dir, write
from hypothesis import given
from hypothesis import strategies as st
from importers.audio_files import audio
from small_corpus import edit, shell, write_corpus

from kaldi_stab import InputError
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.table import read_table, read_verbatim_table, write_table

WORDS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)


@given(st.dictionaries(WORDS, st.lists(WORDS, min_size=1, max_size=3).map("  ".join)))
def test_tables_survive_writing_in_byte_order_and_a_windows_editor(tmp_path_factory, table):
    path = tmp_path_factory.getbasetemp() / "table"
    write_table(path, table)
    keys = [line.split()[0] for line in path.read_bytes().splitlines()]
    assert keys == sorted(keys) and read_table(path) == table
    path.write_text("\ufeff" + "".join(f" {key}\t{value} \r\n\r\n" for key, value in table.items()), newline="")
    assert read_table(path) == read_verbatim_table(path) == table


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


@pytest.mark.parametrize(
    ("rate", "options", "shift"),
    [(16000, "--frame-shift=12.5\n", 0.0125), (22050, "--sample-frequency=22050\n", 220 / 22050), (16000, "", 0.01)],
)
def test_the_frame_shift_that_make_mfcc_rounds_is_recovered_with_or_without_its_config(recipe, rate, options, shift):
    data = data_dir(
        recipe / "data", wav_scp=f"u {audio(recipe / 'u.wav', 20, rate)}\n", utt2spk="u u\n", spk2utt="u u\n"
    )
    write(recipe / "conf/mfcc.conf", options)
    shell("steps/make_mfcc.sh --nj 1 data", recipe)
    assert read_data_dir(data).frame_shift == pytest.approx(shift)
    (data / "conf/mfcc.conf").unlink()
    assert read_data_dir(data).frame_shift == pytest.approx(shift)


@pytest.mark.parametrize(
    ("rate", "step", "window", "stated"),
    [
        (16000, 160, 400, 0.01),
        (16000, 160, 512, 0.01),
        (16000, 160, 160, 0.01),
        (16000, 320, 400, 0.02),
        (16000, 200, 400, 0.012),
        (22050, 220, 551, 0.01),
        (22050, 256, 551, 0.011),
        (11025, 137, 275, 0.012),
    ],
)
def test_frame_counts_show_the_true_shift(tmp_path, rate, step, window, stated):
    lengths = dict(enumerate(np.random.default_rng(0).integers(2 * rate, 25 * rate, 80).tolist()))
    write(tmp_path / "frame_shift", f"{stated}\n")
    write_table(tmp_path / "utt2spk", {f"u{n}": "s" for n in lengths})
    write_table(tmp_path / "utt2dur", {f"u{n}": f"{size / rate:.6g}" for n, size in lengths.items()})
    write_table(tmp_path / "utt2num_frames", {f"u{n}": (size - window) // step + 1 for n, size in lengths.items()})
    assert read_data_dir(tmp_path).frame_shift == pytest.approx(step / rate)


def test_a_segment_that_ends_at_minus_one_lasts_to_the_end_of_its_recording(tmp_path):
    wav = audio(tmp_path / "r.wav", 3)
    data = data_dir(tmp_path / "data", utt2spk="u s\nv s\n", segments="u r 0 1\nv r 1 -1\n", wav_scp=f"r {wav}\n")
    assert read_data_dir(data).durations == {"u": 1, "v": 2}
    wav.unlink()
    write(data / "reco2dur", "r 3.5\n")
    assert read_data_dir(data).durations == {"u": 1, "v": 2.5}


def test_a_glance_at_text_survives_another_encoding(tmp_path):
    data = read_data_dir(data_dir(tmp_path, utt2spk="u s\nv s\n", text=b"u d\xe9j\xe0\nv \xc3\xa9\n"))
    assert data.lenient_text == {"u": r"d\xe9j\xe0", "v": "é"}
    with pytest.raises(InputError, match="text:1: not UTF-8"):
        data.table("text")
