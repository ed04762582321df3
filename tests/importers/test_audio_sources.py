"""Every way that Kaldi can be given audio, with Kaldi's own features as the reference."""

import io
import os
import struct
import subprocess

import numpy as np
import pytest
import soundfile
from alignment_files import data_dir, rows, textgrid, write
from hypothesis import given
from hypothesis import strategies as st
from importers.audio_files import assert_equals_kaldi, audio, features, validate

from kaldi_stab import InputError
from kaldi_stab.api import import_audio, subset
from kaldi_stab.formats.audio import read_audio
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.importers.samples import read_waveforms

needs_sox = pytest.mark.usefixtures("sox")


@needs_sox
@pytest.mark.parametrize("value", ["r.wav", "cat r.wav |", "wav.ark:2"])
def test_a_fifth_column_of_segments_picks_the_channel(kaldi, kaldi_root, tmp_path, monkeypatch, value):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "wav.ark", b"r " + audio(tmp_path / "r.wav", channels=2).read_bytes() + b"next record")
    segments = "a-1 r 0 0.5 0\nb-1 r 0.25 -1 1\n"
    source = data_dir(tmp_path / "source", wav_scp=f"r {value}\n", segments=segments, utt2spk="a-1 a\nb-1 b\n")
    import_audio(source, data := tmp_path / "data")
    assert_equals_kaldi(data, source, os.devnull)
    assert_equals_kaldi(data)
    validate(kaldi_root, data, "--no-text")
    assert read_table(data / "segments") == {"a-1": "r-A 0.00 0.50", "b-1": "r-B 0.25 1.00"}
    ctm = write(tmp_path / "r.ctm", "r A 0.25 0.25 x\nr B 0.25 0.25 y\n")
    assert rows(ctm, data=data) == {"a-1": [(0.25, 0.5, "x")], "b-1": [(0, 0.25, "y")]}


@pytest.mark.parametrize(("channel", "expected"), [(None, [0, 0, 1]), (1, [1, 1, 1])])
def test_the_second_half_of_a_stereo_files_tiers_are_on_the_second_channel(tmp_path, channel, expected):
    samples, _ = soundfile.read(audio(tmp_path / "corpus/call.wav", channels=2), dtype="int16")
    speakers = ["Zoe", "Max", "Ann"]
    write(tmp_path / "corpus/call.TextGrid", textgrid([(f"{s} - phones", [(0, 1, s)]) for s in speakers], 1))
    import_audio(tmp_path / "corpus", tmp_path / "data", channel=channel)
    data = read_data_dir(tmp_path / "data")
    heard = {data.utt2spk[wave.utt]: wave.samples for wave in read_waveforms(data, data.utt2spk)}
    np.testing.assert_array_equal([heard[speaker] for speaker in speakers], samples.T[expected])
    assert rows(tmp_path / "corpus", data=data.path) == {utt: [(0, 1, s)] for utt, s in data.utt2spk.items()}
    by_speaker = {data.utt2spk[utt]: frames for utt, frames in features(data.path).items()}
    assert np.array_equal(by_speaker["Zoe"], by_speaker["Ann"]) == (channel is not None)


@pytest.mark.parametrize("options", [None, "--num-ceps=10\n"])
def test_frames_are_centred_on_the_times_of_textgrids(tmp_path, options):
    samples = np.zeros(16000, np.int16)
    samples[8000:8160:2] = 9000
    soundfile.write(write(tmp_path / "corpus/a.wav", b""), samples, 16000)
    write(tmp_path / "corpus/a.TextGrid", textgrid([("phones", [(0.5, 0.51, "t")])], 1))
    import_audio(tmp_path / "corpus", tmp_path / "data", mfcc_config=options and write(tmp_path / "conf", options))
    energy = features(tmp_path / "data")["a"][:, 0]
    assert len(energy) == 100 and energy.argmax() == 50 and energy[49] == pytest.approx(energy[51], abs=0.1)


def test_a_config_with_no_rate_means_16_khz_as_in_kaldi(kaldi, tmp_path):
    config = write(tmp_path / "conf", "--use-energy=false\n--allow-downsample=true\n")
    import_audio(audio(tmp_path / "high/a.wav", rate=44100).parent, tmp_path / "data", mfcc_config=config)
    assert_equals_kaldi(tmp_path / "data", config=config)
    with pytest.raises(InputError, match="at 8000 Hz, not 16000"):
        import_audio(audio(tmp_path / "low/a.wav", rate=8000).parent, tmp_path / "other", mfcc_config=config)


def test_the_saved_config_gives_the_same_features_and_a_subset_keeps_the_channel(tmp_path):
    samples, _ = soundfile.read(audio(tmp_path / "corpus/a.wav", rate=8000, channels=2), dtype="int16")
    import_audio(tmp_path / "corpus", tmp_path / "data", channel=1)
    import_audio(tmp_path / "corpus", tmp_path / "again", mfcc_config=tmp_path / "data/conf/mfcc.conf")
    np.testing.assert_array_equal(features(tmp_path / "again")["a"], features(tmp_path / "data")["a"])
    subset(tmp_path / "data", tmp_path / "part", utt_list=["a"])
    np.testing.assert_array_equal(next(read_waveforms(read_data_dir(tmp_path / "part"), ["a"])).samples, samples[:, 1])


def test_mixed_rates_come_down_to_the_lowest_which_is_named(kaldi, tmp_path):
    for name, rate in (("a", 48000), ("b", 16000), ("c", 8000)):
        audio(tmp_path / f"corpus/{name}.wav", rate=rate)
    summary = import_audio(tmp_path / "corpus", tmp_path / "data").summary
    assert "Recordings at only 8000 Hz, the rate used for all: 1 (first: c)." in summary
    assert_equals_kaldi(tmp_path / "data")


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize(("riff", "data"), [(0, 0), (0xFFFFFFFF, 0xFFFFFFFF), (0x7FFFF024, 0x7FFFF000), (36, 0)])
def test_a_streamed_wav_runs_to_its_end(tmp_path, subtype, riff, data):
    whole = audio(tmp_path / "a.wav", subtype=subtype).read_bytes()
    streamed = whole[:4] + struct.pack("<I", riff) + whole[8:40] + struct.pack("<I", data) + whole[44:]
    expected, _ = soundfile.read(tmp_path / "a.wav", dtype="int16", always_2d=True)
    np.testing.assert_array_equal(read_audio(io.BytesIO(streamed)).samples, expected)


@given(st.integers(0, 43), st.binary(max_size=4), st.integers(0, 200))
def test_a_damaged_wav_gives_samples_or_one_clear_error(position, patch, length):
    soundfile.write(stream := io.BytesIO(), np.zeros(50, np.int16), 16000, format="WAV")
    whole = stream.getvalue()
    try:
        read = read_audio(io.BytesIO((whole[:position] + patch + whole[position + len(patch) :])[:length]))
    except InputError as error:
        assert "no readable audio" in str(error)
    else:
        assert read.rate > 0 and read.samples.ndim == 2


@needs_sox
def test_kaldi_reads_the_wav_scp_whatever_the_files_are_called(kaldi, tmp_path):
    names = ["a|b.wav", "o'neil $(touch RAN).flac", "take [1].flac", "take 1.flac", "*.flac", "c:12.wav", "é.ogg"]
    for number, name in enumerate(names[:-1]):
        audio(tmp_path / "corpus" / name, 0.2 + number / 10)
    import_audio(tmp_path / "corpus", tmp_path / "data")
    assert_equals_kaldi(tmp_path / "data")
    audio(tmp_path / "corpus" / names[-1])
    assert import_audio(tmp_path / "corpus", tmp_path / "more").utterances == len(names)


def test_our_own_wav_scp_is_read_with_neither_sox_nor_ffmpeg(tmp_path, monkeypatch):
    for name in ("it's.flac", "b c.mp3", "a|b.wav"):
        audio(tmp_path / "corpus" / name, rate=32000)
    import_audio(tmp_path / "corpus", tmp_path / "data")
    monkeypatch.setenv("PATH", "")
    import_audio(tmp_path / "data", tmp_path / "again")
    np.testing.assert_equal(features(tmp_path / "again"), features(tmp_path / "data"))


@pytest.mark.usefixtures("ffmpeg")
def test_ffmpeg_gives_kaldi_the_samples_of_an_mp3_that_we_read(tmp_path):
    audio(tmp_path / "corpus/a b.mp3", rate=32000, channels=2)
    write(tmp_path / "corpus/a b.TextGrid", textgrid([(f"{s} - phones", [(0, 1, "a")]) for s in "AB"], 1))
    import_audio(tmp_path / "corpus", tmp_path / "data")
    data = read_data_dir(tmp_path / "data")
    for wave in read_waveforms(data, data.utt2spk):
        command = data.table("wav.scp")[data.segments[wave.utt].recording].removesuffix("|")
        theirs = read_audio(io.BytesIO(subprocess.run(command, shell=True, capture_output=True, check=True).stdout))
        np.testing.assert_allclose(theirs.samples[:, 0], wave.samples, atol=1)
        assert np.mean(theirs.samples[:, 0] == wave.samples) > 0.95


def test_the_features_do_not_depend_on_nj(tmp_path, monkeypatch):
    monkeypatch.setattr("kaldi_stab.importers.audio_features._BYTES_IN_A_TASK", 10_000)
    for number in range(20):
        audio(tmp_path / f"corpus/{number}.wav", 0.1 + number / 100)
    for nj in (1, 3):
        import_audio(tmp_path / "corpus", tmp_path / f"data{nj}", nj=nj)
    assert (tmp_path / "data1/data/feats.ark").read_bytes() == (tmp_path / "data3/data/feats.ark").read_bytes()


@needs_sox
def test_a_pipe_may_cut_off_its_first_stage(kaldi, tmp_path):
    source = data_dir(
        tmp_path / "source", wav_scp=f"r cat {audio(tmp_path / 'r.wav', 30)} | sox - -t wav - trim 0 1 |\n"
    )
    assert import_audio(source, tmp_path / "data").seconds == 1
    assert_equals_kaldi(tmp_path / "data")


def test_a_first_stage_that_fails_for_another_reason_is_an_error_though_some_audio_came(tmp_path):
    source = data_dir(tmp_path / "source", wav_scp=f"r cat {audio(tmp_path / 'r.wav')} gone.wav | cat |\n")
    with pytest.raises(InputError, match="failed with status 1"):
        import_audio(source, tmp_path / "data")
