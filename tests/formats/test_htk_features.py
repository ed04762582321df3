import struct

import numpy as np
import pytest
from alignment_files import htk_file, write

from kaldi_stab import InputError
from kaldi_stab.formats.htk.features import kind_code, read_features
from kaldi_stab.formats.htk.script import ScriptEntry, read_script

FRAMES = np.arange(30, dtype=np.float32).reshape(10, 3)


@pytest.mark.parametrize("order", "<>")
def test_either_byte_order_and_a_range_with_both_ends(tmp_path, order):
    path = write(tmp_path / "a.mfc", htk_file(FRAMES, 0x8000 + 0x2000 + 0x300 + 6, 50_000, order))
    header, frames = read_features(path)
    assert (header.kind, header.frame_shift, kind_code(header.kind)) == ("MFCC_0_D_A_T", 0.005, header.code)
    np.testing.assert_array_equal(frames, FRAMES)
    np.testing.assert_array_equal(read_features(path, (2, 9))[1], FRAMES[2:])
    with pytest.raises(InputError, match="frames 0 to 9"):
        read_features(path, (2, 10))


@pytest.mark.parametrize("order", "<>")
def test_compressed_frames_are_scaled(tmp_path, order):
    body = struct.pack(order + "4f4h", 2, 4, 1, -2, 1, 6, 3, 10)
    path = write(tmp_path / "a.mfc", struct.pack(order + "iihH", 6, 100_000, 4, 0x400 + 9) + body)
    assert read_features(path)[1].tolist() == [[1, 1], [2, 2]]
    assert read_features(path, (1, 1))[1].tolist() == [[2, 2]]


def test_real_compressed_files_hold_the_deltas_of_their_own_statics(shared):
    for path in (shared / "formats/htk").glob("pizza_s*.mfc"):
        header, frames = read_features(path)
        static = frames[:, :13]
        delta = (static[3:-1] - static[1:-3] + 2 * (static[4:] - static[:-4])) / 10
        assert header.contents == "39 columns of MFCC_0_D_A every 10 ms"
        np.testing.assert_allclose(frames[2:-2, 13:26], delta, atol=2e-3)


def test_damaged_and_foreign_files_say_what_they_are(shared, tmp_path):
    good = (shared / "formats/htk/pizza_s10.mfc").read_bytes()
    cases = {
        "fails its checksum": good[:500] + bytes([good[500] ^ 1]) + good[501:],
        "cut short": good[:-78],
        "Sphinx": (shared / "formats/htk/sphinx_man.ah.111a.mfc").read_bytes(),
        "WAVEFORM": struct.pack(">iihHh", 1, 625, 2, 0, 0),
        "not an HTK parameter file": b"RIFF",
    }
    for message, data in cases.items():
        with pytest.raises(InputError, match=message):
            read_features(write(tmp_path / "a.mfc", data))


def test_script_lists_are_words_with_aliases_ranges_and_quotes(tmp_path):
    entries = read_script(write(tmp_path / "a.scp", 'a.mfc b.mfc\r\n\r\n"x y.mfc"\nu=c\\d.chunk[0,367]\n'))
    assert entries[1:] == [
        ("b.mfc", "b.mfc", None, None),
        ("x y.mfc",) * 2 + (None,) * 2,
        ("u", "c/d.chunk", (0, 367), None),
    ]
    assert [ScriptEntry.parse(entry.word(), "") for entry in entries] == entries


def test_an_hcopy_list_gives_its_targets(shared):
    pairs, plain = (read_script(shared / f"formats/htk/pizza_test{name}.scp") for name in ("convert", "mfc"))
    assert [entry.physical for entry in pairs] == [entry.physical for entry in plain]
