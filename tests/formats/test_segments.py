import pytest
from alignment_files import data_dir, rows, textgrid, write

from kaldi_stab import InputError, ragged
from kaldi_stab.api import convert
from kaldi_stab.notes import Notes

# Ann and Bob talk at once, on the two channels of one call.
UTTERANCES = "ann-1 1 0.000 0.500 a\nann-1 1 0.500 0.400 b\nann-2 1 0.100 0.200 c\nbob-1 1 0.000 1.000 d\n"


@pytest.fixture
def call(tmp_path):
    return data_dir(
        tmp_path / "data",
        utt2spk="ann-1 ann\nann-2 ann\nbob-1 bob\n",
        segments="ann-1 call-A 1.1 2.1\nann-2 call-A 3599.37 3600\nbob-1 call-B 1.5 2.5\n",
        reco2file_and_channel="call-A call A\ncall-B call B\n",
    )


@pytest.mark.parametrize("to", ["ctm", "textgrid"])
def test_recording_time_and_back_gives_the_same_utterances(tmp_path, call, to, monkeypatch):
    monkeypatch.setattr(ragged, "BATCH_ROWS", 1)
    ctm = write(tmp_path / "utt.ctm", UTTERANCES)
    convert(ctm, tmp_path / "reco", to=to, data=call, time="recording")
    first, second = ("A", "B") if to == "ctm" else ("ann", "bob")
    assert rows(tmp_path / "reco") == {
        ("call", first): [(1.1, 1.6, "a"), (1.6, 2.0, "b"), (3599.47, 3599.67, "c")],
        ("call", second): [(1.5, 2.5, "d")],
    }
    convert(tmp_path / "reco", tmp_path / "back.ctm", to="ctm", data=call)
    assert (tmp_path / "back.ctm").read_text() == UTTERANCES


@pytest.mark.parametrize("to", ["mlf", "lab"])
def test_htk_labels_of_each_speaker_go_to_recording_time_and_back(tmp_path, call, to):
    convert(write(tmp_path / "utt.ctm", UTTERANCES), tmp_path / "reco", to=to, data=call, time="recording")
    assert rows(tmp_path / "reco")["call-bob"] == [(1.5, 2.5, "d")]
    assert rows(tmp_path / "reco", data=call) == rows(tmp_path / "utt.ctm")


def test_labels_go_by_their_middles_and_those_outside_are_counted(tmp_path, call):
    notes = Notes()
    ctm = write(tmp_path / "a.ctm", "call 2 0 1 x\ncall 2 1.4 0.6 a\ncall 2 2 0.8 b\nother 1 0 1 c\n")
    assert rows(ctm, data=call, notes=notes) == {"bob-1": [(0, 0.5, "a"), (0.5, 1, "b")], "other": [(0, 1, "c")]}
    assert notes.lines() == ["Labels in no segment of the data directory, skipped: 1 (first: call at 0 s)."]


def test_a_label_that_a_segment_cuts_near_its_end_ends_with_the_segment(tmp_path, call):
    assert rows(write(tmp_path / "a.ctm", "call 2 1.5 1.02 a\n"), data=call) == {"bob-1": [(0, 1, "a")]}


def test_times_decide_when_an_utterance_has_its_recordings_id(tmp_path):
    data = data_dir(tmp_path / "data", utt2spk="u s\n", segments="u u 1 3\n")
    assert rows(write(tmp_path / "a.ctm", "u 1 0 2 a\n"), data=data) == {"u": [(0, 2, "a")]}
    assert rows(write(tmp_path / "a.ctm", "u 1 1 2 a\n"), data=data) == {"u": [(0, 2, "a")]}


def test_tiers_that_match_no_speaker_are_refused(tmp_path, call):
    grid = textgrid([("X - phones", [(1.5, 2, "x")]), ("Y - phones", [(1.5, 2, "y")])], 9)
    with pytest.raises(InputError, match="has labels for X, Y, but ann-1 is by ann"):
        rows(write(tmp_path / "call.TextGrid", grid), data=call)


def test_one_speakers_tier_is_not_given_to_another(tmp_path, call):
    grid = write(tmp_path / "call.TextGrid", textgrid([("bob - phones", [(1.5, 2, "x")])], 9))
    assert rows(grid, data=call) == {"bob-1": [(0, 0.5, "x")]}


def test_repeated_stems_match_ids_that_begin_with_their_folders(tmp_path):
    for speaker in ("ann", "bob"):
        write(tmp_path / f"labs/dr1/{speaker}/sa1.lab", f"0 100000 {speaker}\n")
    data = data_dir(tmp_path / "data", utt2spk="ann_sa1 ann\nbob-sa1 bob\n")
    assert rows(tmp_path / "labs", data=data) == {"ann_sa1": [(0, 0.01, "ann")], "bob-sa1": [(0, 0.01, "bob")]}


@pytest.mark.parametrize("channels", ["AB", "12", "01"])
def test_a_fifth_column_picks_the_channel_of_a_ctm_and_minus_one_runs_to_the_end(tmp_path, channels):
    data = data_dir(tmp_path / "data", utt2spk="a-1 a\nb-1 b\n", segments="a-1 r 0 1 0\nb-1 r 0.5 -1 1\n")
    ctm = write(tmp_path / "r.ctm", "r {0} 0.5 0.25 x\nr {1} 0 0.25 early\nr {1} 0.75 2 y\n".format(*channels))
    assert rows(ctm, data=data) == {"a-1": [(0.5, 0.75, "x")], "b-1": [(0.25, 2.25, "y")]}
