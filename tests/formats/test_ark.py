import pickle
import struct

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_corpus import shell

from kaldi_stab import InputError
from kaldi_stab.formats.kaldi.ark import ArkWriter, MatrixReader, read_ark
from kaldi_stab.formats.kaldi.table import read_table

MATRIX = np.arange(1, 41, dtype=np.float32).reshape(10, 4)


def read(value):
    with MatrixReader("feats.scp") as reader:
        matrix = reader.read("u", str(value))
        assert reader.count_rows("u", str(value)) == len(matrix)
        return matrix


@pytest.fixture
def entry(tmp_path):
    path = tmp_path / "a b:c.ark"
    with ArkWriter(path, path) as ark:
        return ark.write("u", MATRIX)


def test_written_matrices_are_read_by_kaldiio_and_by_us(entry, tmp_path):
    assert (dict(kaldiio.load_ark(str(tmp_path / "a b:c.ark")))["u"] == MATRIX).all()
    assert (read(entry) == MATRIX).all()


@pytest.mark.parametrize(
    ("span", "expected"),
    [("2:4", MATRIX[2:5]), ("2:4,1:2", MATRIX[2:5, 1:3]), (":,0:0", MATRIX[:, :1]), ("8:12", MATRIX[8:])],
)
def test_ranges_include_both_ends(entry, span, expected):
    assert np.array_equal(read(f"{entry}[{span}]"), expected)


@pytest.mark.parametrize("span", ["8:13", "10:11", "9:3", "0:2,0:4", "5", "0:8:2", "-1:3", ""])
def test_ranges_that_kaldi_rejects_are_not_clipped(entry, span):
    with pytest.raises(InputError, match="does not fit a matrix of 10 rows"):
        read(f"{entry}[{span}]")


@pytest.mark.parametrize("text", [" [\n 1 2.5\n 3 4 ]\n", "[ 1 2.5\r\n3\t4\r\n]"])
def test_text_matrices_may_start_with_a_whole_number(tmp_path, text):
    (tmp_path / "m").write_bytes(text.encode())
    assert read(tmp_path / "m").tolist() == [[1, 2.5], [3, 4]]


def test_a_pipe_is_run_and_its_failure_is_an_error(entry, tmp_path):
    assert np.array_equal(read(f"tail -c +3   '{tmp_path}/a b:c.ark' |[1:2]"), MATRIX[1:3])
    with pytest.raises(InputError, match=r"feats.scp: u .*failed with status 1.*missing"):
        read(f"cat {tmp_path}/missing | cat |")


def test_a_pickled_record_is_never_loaded(tmp_path):
    class Toucher:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    (tmp_path / "a.ark").write_bytes(b"u PKL" + pickle.dumps(Toucher()))
    with pytest.raises(InputError, match="pickled"):
        read(f"{tmp_path}/a.ark:2")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("offset", [0, 7, 5000, 10**30])
def test_a_stale_offset_is_named(entry, offset):
    with pytest.raises(InputError, match="stale"):
        read(f"{entry.rpartition(':')[0]}:{offset}")


def test_a_header_that_claims_a_huge_matrix_allocates_nothing(tmp_path):
    (tmp_path / "m").write_bytes(b"\0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 2**31 - 1))
    with pytest.raises(InputError, match="truncated"):
        read(tmp_path / "m")


@pytest.mark.parametrize("options", [{}, {"text": True}, *({"compression_method": method} for method in (2, 3, 5))])
@given(data=st.data())
def test_a_damaged_record_is_a_matrix_or_a_clear_error(tmp_path_factory, options, data):
    path = tmp_path_factory.getbasetemp() / "damaged.ark"
    kaldiio.save_ark(str(path), {"u": MATRIX}, **options)
    record = bytearray(path.read_bytes()[2:])
    path.write_bytes(record[: data.draw(st.integers(0, len(record) - 3))])
    with pytest.raises(InputError):
        read(path)
    record[data.draw(st.integers(0, 24))] = data.draw(st.integers(0, 255))
    path.write_bytes(record)
    try:
        with np.errstate(all="ignore"):
            assert read(path).ndim == 2
    except InputError as error:
        assert "feats.scp: u" in str(error)


@pytest.mark.parametrize("method", [2, 3, 5])
def test_compressed_matrices_equal_kaldis(kaldi, tmp_path, method):
    kaldiio.save_ark(str(tmp_path / "a.ark"), {"u": np.random.default_rng(0).normal(0, 10, (300, 13))})
    shell(
        f"copy-feats --compress=true --compression-method={method} ark:a.ark ark,scp:$PWD/c.ark,c.scp;"
        "copy-feats scp:c.scp ark:plain.ark",
        tmp_path,
    )
    expected = dict(read_ark(tmp_path / "plain.ark"))["u"]
    np.testing.assert_allclose(read(read_table(tmp_path / "c.scp")["u"]), expected, atol=2e-5)
