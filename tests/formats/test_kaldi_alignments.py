import gzip
import shutil
import subprocess

import pytest
from alignment_files import CHAIN_MODEL, data_dir, int_ark, kaldi_dir, rows, write

from kaldi_stab import InputError
from kaldi_stab.formats.kaldi import int_ark as int_ark_module

# The phone a twice in a row, then sil.
REORDERED = [6, 5, 8, 6, 8, 7, 7, 2, 4, 3]
PLAIN = [5, 6, 8, 6, 7, 7, 8, 2, 3, 4]
PHONES = [(0, 0.03, "a"), (0.03, 0.07, "a"), (0.07, 0.1, "sil")]
CHAIN = [2, 1, 4, 4, 3]
CHAIN_PHONES = [(0, 0.06, "sil"), (0.06, 0.09, "a"), (0.09, 0.15, "a")]


@pytest.mark.parametrize("ids", [REORDERED, PLAIN])
def test_phones_and_states_are_found_with_or_without_reordering(tmp_path, ids):
    ali = kaldi_dir(tmp_path, {"u1": ids, "empty": [], "u2": ids})
    assert rows(ali) == {"u1": PHONES, "empty": [], "u2": PHONES}
    assert rows(ali, "states")["u2"][:4] == [(0, 0.02, "0"), (0.02, 0.03, "1"), (0.03, 0.04, "0"), (0.04, 0.07, "1")]


def test_text_archives_and_records_that_span_blocks_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(int_ark_module, "BLOCK_BYTES", 7)
    ali = kaldi_dir(tmp_path, {"u1": REORDERED, "u2": REORDERED})
    write(ali / "ali.2.gz", gzip.compress(f"u3 {' '.join(map(str, PLAIN))} \r\n\nu4 2 4".encode()))
    assert rows(ali) == {"u1": PHONES, "u2": PHONES, "u3": PHONES, "u4": [(0, 0.02, "sil")]}


def test_num_jobs_hides_stale_archives_and_reveals_missing_ones(tmp_path):
    ali = kaldi_dir(tmp_path, {"u1": PLAIN})
    shutil.copy(ali / "ali.1.gz", ali / "ali.2.gz")
    with pytest.raises(InputError, match="u1 more than once"):
        rows(ali)
    write(ali / "num_jobs", "1\n")
    assert rows(ali) == {"u1": PHONES}
    write(ali / "num_jobs", "3\n")
    with pytest.raises(InputError, match=r"ali\.3\.gz is missing"):
        rows(ali)


def test_chain_subsampling_comes_from_the_file_or_the_lengths_and_is_never_guessed(tmp_path):
    ali = kaldi_dir(tmp_path / "ali", {"u": CHAIN}, CHAIN_MODEL)
    with pytest.raises(InputError, match="frame rate is unknown"):
        rows(ali)
    assert rows(ali, frame_shift=0.03) == {"u": CHAIN_PHONES}
    assert rows(ali, data=data_dir(tmp_path / "d", utt2spk="u s\n", utt2num_frames="u 14\n")) == {"u": CHAIN_PHONES}
    assert rows(ali, data=data_dir(tmp_path / "d", utt2num_frames="u 5\n"))["u"][-1] == (0.03, 0.05, "a")
    write(ali / "frame_subsampling_factor", "3\n")
    assert rows(ali) == {"u": CHAIN_PHONES}


@pytest.mark.parametrize("ids", [[2, 4, 13], [0, 2], [2, 8], [2, 7, 4], [1, 1]])
def test_ids_of_another_model_are_refused(tmp_path, ids):
    with pytest.raises(InputError, match="was not made with"):
        rows(kaldi_dir(tmp_path, {"u": ids}))


@pytest.mark.parametrize("cut", [1, 5, 56, 60])
def test_a_truncated_archive_is_refused(tmp_path, cut):
    ali = kaldi_dir(tmp_path, {})
    write(ali / "ali.1.gz", gzip.compress(int_ark({"u1": PLAIN, "utt2": PLAIN})[:-cut]))
    with pytest.raises(InputError, match=r"cut short.* after u1"):
        rows(ali)


def kaldi_ctm(ali, out, *options):
    archives = f"ark:gunzip -c {ali}/ali.*.gz|"
    subprocess.run(["ali-to-phones", "--ctm-output", *options, ali / "final.mdl", archives, out], check=True)
    return rows(out, phone_table=ali / "phones.txt")


@pytest.mark.parametrize("corpus", ["an4", "librispeech", "speechocean"])
def test_real_alignments_equal_ali_to_phones(kaldi, corpora, tmp_path, corpus):
    ali = corpora / corpus / "exp/ali_dev"
    assert rows(ali) == kaldi_ctm(ali, tmp_path / "kaldi.ctm")


def test_a_binary_chain_model_agrees_with_ali_to_phones(kaldi, shared, tmp_path):
    model = (shared / "formats/kaldi/derived/chain_topology_3phones.mdl").read_bytes()
    ali = kaldi_dir(tmp_path / "ali", {"u": CHAIN}, model)
    assert (
        rows(ali, frame_shift=0.03) == kaldi_ctm(ali, tmp_path / "k.ctm", "--frame-shift=0.03") == {"u": CHAIN_PHONES}
    )


def test_a_real_model_reads_the_same_as_text(kaldi, corpora, tmp_path):
    ali = corpora / "an4/exp/ali_dev"
    copy = shutil.copytree(ali, tmp_path / "ali", ignore=shutil.ignore_patterns("final.mdl"))
    subprocess.run(["gmm-copy", "--binary=false", ali / "final.mdl", copy / "final.mdl"], check=True)
    assert rows(copy, "states") == rows(ali, "states")


@pytest.mark.parametrize("features", [0.005, 0.01, 0.0125, 0.02, 0.03])
@pytest.mark.parametrize("step", [0.01, 0.0125, 0.02])
def test_an_alignment_keeps_its_own_rate_whatever_that_of_the_features(tmp_path, step, features):
    ali = kaldi_dir(tmp_path / "ali", {"u": PLAIN * 20, "v": PLAIN * 30})
    durations = f"u {200 * step + 0.02}\nv {300 * step + 0.02}\n"
    data = data_dir(tmp_path / "d", utt2spk="u s\nv s\n", utt2dur=durations, frame_shift=f"{features}\n")
    assert rows(ali, data=data)["v"][-1][1] == pytest.approx(300 * step)


def test_an_alignment_of_other_audio_is_refused(tmp_path):
    ali = kaldi_dir(tmp_path / "ali", {"u": PLAIN * 20, "v": PLAIN * 30})
    with pytest.raises(InputError, match="u lasts 9 s, but its alignment has 200 steps"):
        rows(ali, data=data_dir(tmp_path / "d", utt2spk="u s\nv s\n", utt2dur="u 9\nv 1\n"))
