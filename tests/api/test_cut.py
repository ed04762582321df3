import shutil
import subprocess
from collections import defaultdict

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_corpus import edit

from kaldi_stab import api
from kaldi_stab.formats.kaldi.ark import row_range
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.selection.cutting import cut_points


@pytest.fixture(scope="module")
def whole(simulated, tmp_path_factory):
    """With text as people type it, and with each utterance 100 s into a recording."""
    data = shutil.copytree(simulated / "data/dev", tmp_path_factory.mktemp("cut") / "whole")
    before = read_data_dir(data)
    typed = {
        utt: f"« {text.lower().replace(' ', '-', 1).replace(' ', ' – ', 1)} ! »"
        for utt, text in before.table("text").items()
    }
    write_table(data / "text", typed)
    write_table(data / "segments", {utt: f"r{utt} 100 {100 + before.durations[utt]} 1" for utt in typed})
    write_table(data / "wav.scp", {f"r{utt}": f"{utt}.wav" for utt in typed})
    write_table(data / "utt2lang", dict.fromkeys(typed, "en"))
    write_table(data / "vad.scp", dict.fromkeys(typed, "vad.ark:1"))
    return read_data_dir(data)


@pytest.fixture(scope="module")
def cut(whole, simulated):
    return api.cut(whole.path, whole.path.parent / "pieces", seconds=0.8, lexicon=simulated / "lexicon.txt")


def phones_by_key(ctm):
    found = defaultdict(list)
    for key, _, start, _, phone in map(str.split, ctm.read_text().splitlines()):
        found[key] += [(float(start), phone)] * (phone != "SIL")
    return found


def test_the_pieces_spell_out_each_transcript_as_it_was_typed(whole, cut):
    pieces, joined = read_data_dir(cut.folder), defaultdict(list)
    for piece, text in pieces.table("text").items():
        joined[cut.source_of[piece]].append(text)
    assert {utt: " ".join(texts) for utt, texts in joined.items()} == whole.table("text")
    assert len(cut.source_of) > 1.5 * len(joined) and set(pieces.table("utt2lang")) == set(cut.source_of)
    assert not (cut.folder / "vad.scp").exists() and "(first: vad.scp)" in " ".join(cut.summary)


def test_a_piece_has_the_frames_the_words_and_the_true_phones_of_its_segment(whole, cut, simulated):
    pieces, truth = read_data_dir(cut.folder), phones_by_key(simulated / "dev.ctm")
    found, is_right = phones_by_key(cut.folder / "phones.ctm"), []
    frames, whole_frames = (kaldiio.load_scp(str(data.path / "feats.scp")) for data in (pieces, whole))
    for piece, (recording, start, end, channel) in pieces.segments.items():
        utt, start, end = cut.source_of[piece], start - 100, end - 100
        assert (recording, channel) == (f"r{utt}", 1)
        assert np.array_equal(frames[piece], whole_frames[utt][round(100 * start) : round(100 * end)])
        letters = "".join(filter(str.isalpha, pieces.table("text")[piece].upper()))
        assert letters == "".join(phone for _, phone in found[piece])
        true_starts = [time for time, _ in truth[utt]]
        is_right += [np.abs(np.subtract(true_starts, start + time)).min() < 0.021 for time, _ in found[piece]]
    assert np.mean(is_right) > 0.9


def test_select_chooses_among_the_pieces(cut, tmp_path):
    chosen = api.select(cut.folder, cut.folder / "phones.ctm", tmp_path / "out", budget="30s").utts
    assert len(chosen) > 15 and set(read_data_dir(tmp_path / "out").segments) == set(chosen)


def test_kaldi_accepts_the_pieces_and_reads_their_frames(corpora, recipe):
    api.cut(corpora / "an4/data/dev", "pieces", seconds=1, lexicon=corpora / "an4/lexicon.txt")
    subprocess.run(["utils/validate_data_dir.sh", "pieces"], check=True)
    lengths = subprocess.check_output(["feat-to-len", "scp:pieces/feats.scp", "ark,t:-"], text=True)
    assert lengths.split() == (recipe / "pieces/utt2num_frames").read_text().split()


def test_perturbed_copies_are_refused(cli, simulated, tmp_path):
    data = shutil.copytree(simulated / "data/dev", tmp_path / "data")
    for name in "utt2spk", "feats.scp", "text", "utt2dur", "utt2num_frames":
        if (data / name).exists():
            edit(data / name, lambda text: f"{text}sp0.9-{text.splitlines()[0]}\n")
    ran = cli("cut", data, tmp_path / "out")
    assert ran.code == 1 and "Cut the originals" in ran.err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("value", "expected"),
    [("a.ark:7", "a.ark:7[2:4]"), ("a.ark:7[10:30]", "a.ark:7[12:14]"), ("a.ark:7[:,0:12]", "a.ark:7[2:4,0:12]")],
)
def test_a_range_of_a_range_is_one_range(value, expected):
    assert row_range(value, 2, 5) == expected


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0.1, 1)), min_size=1, max_size=40))
def test_pieces_are_neither_scraps_nor_long(pauses_and_words):
    starts, ends = np.cumsum(pauses_and_words).reshape(-1, 2).T
    points = np.array(cut_points(starts, ends, range(1, len(starts)), 3))
    lengths = ends[points[1:] - 1] - starts[points[:-1]]
    assert points[0] == 0 and points[-1] == len(starts) and lengths.max() < 3 + 1.5 + 3
    assert len(lengths) == 1 or lengths.min() >= 1.5
