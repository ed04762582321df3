import pytest
from alignment_files import data_dir, rows, textgrid, write
from importers.audio_files import assert_equals_kaldi, audio, validate

from kaldi_stab import InputError
from kaldi_stab.api import import_audio
from kaldi_stab.formats.kaldi.table import read_table


@pytest.fixture
def meeting(tmp_path):
    audio(tmp_path / "corpus/team meeting.wav", 4)
    tiers = [
        ("Ann Lee - words", [(0, 0.5, ""), (0.5, 1, "hi"), (1, 3, "sp"), (3, 3.95, "bye")]),
        ("Ann Lee - phones", [(0, 0.5, ""), (0.5, 1, "h"), (1, 3, "sp"), (3, 3.95, "b")]),
        ("Bob - words", [(0.8, 2, "oh")]),
        ("Bob - phones", [(0.8, 2, "o")]),
    ]
    write(tmp_path / "corpus/team meeting.TextGrid", textgrid(tiers, 4))
    import_audio(tmp_path / "corpus", tmp_path / "data")
    return tmp_path / "data"


def test_a_recording_of_several_speakers_is_cut_at_each_ones_pauses(meeting, tmp_path):
    utts = ["Ann_Lee-team_meeting-0000040", "Ann_Lee-team_meeting-0000290", "Bob-team_meeting-0000070"]
    spans = ["team_meeting 0.40 1.10", "team_meeting 2.90 4.00", "team_meeting 0.70 2.10"]
    assert read_table(meeting / "segments") == dict(zip(utts, spans, strict=True))
    assert list(read_table(meeting / "text").values()) == ["hi", "bye", "oh"]
    phones = [[(0.1, 0.6, "h")], [(0.1, 1.05, "b")], [(0.1, 1.3, "o")]]
    assert rows(tmp_path / "corpus", data=meeting) == dict(zip(utts, phones, strict=True))


def test_kaldi_accepts_the_directory_and_computes_the_same_features(kaldi, kaldi_root, meeting):
    validate(kaldi_root, meeting)
    assert_equals_kaldi(meeting)


def test_folders_name_the_speakers_and_textgrids_elsewhere_pair_by_name(tmp_path):
    for speaker, suffix in (("1", "wav"), ("13", "FLAC")):
        audio(tmp_path / f"corpus/{speaker}/a.{suffix}")
        write(tmp_path / f"grids/{speaker}/a.TextGrid", textgrid([("phones", [(0, 1, speaker)])], 1))
    result = import_audio(tmp_path / "corpus", tmp_path / "data", textgrids=tmp_path / "grids")
    assert (result.utterances, result.speakers, result.seconds) == (2, 2, 2)
    assert rows(tmp_path / "grids", data=tmp_path / "data") == {"1-a": [(0, 1, "1")], "13-a": [(0, 1, "13")]}
    assert not (tmp_path / "data/segments").exists()


@pytest.mark.parametrize(
    ("rates", "options"),
    [
        ((16000,), ""),
        (
            (8000,),
            "--sample-frequency=8000\n--use-energy=false # as in recipes\n"
            "--num-mel-bins=30\n--num-ceps=20\n--high-freq=-200\n",
        ),
        ((22050,), "--sample-frequency=22050\n--snip-edges=false\n--window-type=hamming\n--htk-compat\n"),
        ((16000,), "--raw-energy=false\n--remove-dc-offset=false\n--energy-floor=1e9\n--cepstral-lifter=0\n"),
        (
            (11025,),
            "--sample-frequency=11025\n--use-energy=false\n--htk-compat=true\n--frame-length=20\n--frame-shift=12.5\n",
        ),
        ((16000, 22254, 32000, 44100, 48000), ""),
        ((16000,), "--window-type=blackman\n--blackman-coeff=0.4\n--round-to-power-of-two=false\n"),
        ((16000,), "--window-type=rectangular\n--preemphasis-coefficient=0.9\n"),
        ((8000,), "--sample-frequency=16000\n--allow-upsample=true\n--high-freq=3500\n"),
    ],
)
def test_features_equal_compute_mfcc_feats(kaldi, tmp_path, rates, options):
    for rate in rates:
        audio(tmp_path / f"corpus/{rate}.wav", 1.234, rate, channels=2)
    import_audio(tmp_path / "corpus", tmp_path / "data", mfcc_config=write(tmp_path / "conf", options), channel=1)
    assert_equals_kaldi(tmp_path / "data")


def test_the_frame_shift_is_the_true_one_when_10_ms_is_no_whole_number_of_samples(tmp_path):
    config = write(tmp_path / "conf", "--sample-frequency=22050\n")
    import_audio(audio(tmp_path / "corpus/a.wav", rate=22050).parent, tmp_path / "data", mfcc_config=config)
    assert float((tmp_path / "data/frame_shift").read_text()) == pytest.approx(220 / 22050)


def test_a_wav_scp_keeps_its_commands_and_drops_unused_recordings(tmp_path):
    command = f"cat   '{audio(tmp_path / 'two  spaces.wav')}'  |"
    source = data_dir(
        tmp_path / "source",
        wav_scp=f"r   {command}\nunused false |\n",
        segments="s-1 r 0 0.5\ns-2 r 0.5 1.2\ns-3 r 0.1 0.11\n",
        utt2spk="s-1 s\ns-2 s\ns-3 s\n",
        spk2gender="s f\n",
    )
    summary = "\n".join(import_audio(source / "wav.scp", tmp_path / "data").summary)
    assert read_table(tmp_path / "data/wav.scp") == {"r": command}
    assert read_table(tmp_path / "data/utt2num_frames") == {"s-1": "48", "s-2": "48"}
    assert read_table(tmp_path / "data/spk2gender") == {"s": "f"}
    assert "left out: 1 (first: unused)" in summary and "skipped: 1 (first: s-3)" in summary


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"wav_scp": "r a.wav\ns false |\n"}, "false . gives no audio: .*failed with status 1"),
        ({"wav_scp": "r source/wav.scp\n"}, "no readable audio"),
        ({"wav_scp": "r gone.wav\n"}, "gone.wav does not exist"),
        ({"wav_scp": "r a.wav\n", "segments": "u r 0 9\n"}, "u runs to 9 s of 1"),
        ({"wav_scp": "13_a a.wav\n1_a a.wav\n", "utt2spk": "13_a 13\n1_a 1\n"}, "no ordering of these does"),
        ({"wav_scp": "r a.wav\n", "conf": "--num-ceps=40\n"}, "--num-ceps must be"),
        ({"wav_scp": "r a.wav\n", "conf": "--vtln-warp=0.9\n"}, "--vtln-warp can only be 1"),
        ({"wav_scp": "r a.wav\n", "conf": "--sample-frequency=44100\n"}, "--allow-upsample"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(tmp_path, monkeypatch, tables, message):
    monkeypatch.chdir(tmp_path)
    audio(tmp_path / "a.wav")
    with pytest.raises(InputError, match=message):
        import_audio(data_dir(tmp_path / "source", **{"conf": "", **tables}), "data", mfcc_config="source/conf")
    assert not (tmp_path / "data").exists()
