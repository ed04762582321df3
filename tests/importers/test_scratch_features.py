import os

import pytest
from alignment_files import data_dir, write
from importers.audio_files import assert_equals_kaldi, audio, features
from small_corpus import contents

from kaldi_stab import InputError
from kaldi_stab.api import export_htk, import_audio
from kaldi_stab.formats.htk.features import read_features
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.data_dir_writer import write_subset
from kaldi_stab.importers.scratch_features import with_features
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes


@pytest.fixture
def source(tmp_path):
    return data_dir(
        tmp_path / "source",
        wav_scp=f"r {audio(tmp_path / 'r.wav', 2)}\n",
        segments="s-1 r 0 0.5\ns-2 r 0.5 -1\ns-3 r 1 1.01\n",
        utt2spk="s-1 s\ns-2 s\ns-3 s\n",
        frame_shift="0.03\n",
    )


def test_a_directory_with_only_audio_gets_kaldis_features_and_is_left_as_it_was(kaldi, source, tmp_path):
    before, notes = contents(source), Notes()
    view = with_features(read_data_dir(source), tmp_path / "scratch", Runner(), notes)
    assert (view.num_frames, view.durations) == ({"s-1": 48, "s-2": 148}, {"s-1": 0.5, "s-2": 1.5})
    assert view.frame_shift == 0.01 and "(first: s-3)" in notes.lines()[0]
    assert_equals_kaldi(view.file("feats.scp").parent, source, os.devnull)
    assert contents(source) == before


def test_its_subsets_hold_only_the_users_tables(source, tmp_path):
    view = with_features(read_data_dir(source), tmp_path / "scratch", Runner(), Notes())
    write_subset(tmp_path / "part", view, ["s-1"])
    assert set(contents(tmp_path / "part")) == {*contents(source), "spk2utt", "utt_list"}


def test_it_can_be_exported_to_htk(source, tmp_path):
    export_htk(source, tmp_path / "htk")
    import_audio(source, tmp_path / "data")
    assert (read_features(tmp_path / "htk/features/s-2.htk", None)[1] == features(tmp_path / "data")["s-2"]).all()
    assert {path.name for path in (tmp_path / "htk").glob("[!.]*")} == {"features", "features.scp"}


def imported(source, out, options):
    import_audio(source, out, mfcc_config=write(out.with_suffix(".conf"), options))
    return read_data_dir(out)


def test_it_is_given_the_options_of_the_directory_that_it_is_compared_with(source, tmp_path):
    recipe = imported(source, tmp_path / "recipe", "--use-energy=false\n--sample-frequency=8000\n")
    with_features(read_data_dir(source), tmp_path / "scratch", Runner(), Notes(), like=recipe)
    assert (features(tmp_path / "scratch")["s-2"] == features(recipe.path)["s-2"]).all()


def test_it_is_not_compared_with_features_of_a_wider_band(source, tmp_path):
    wide = imported(source, tmp_path / "wide", "--sample-frequency=22050\n--allow-upsample=true\n")
    with pytest.raises(InputError, match="has audio at 16000 Hz, but the features to compare it with are of 22050 Hz"):
        with_features(read_data_dir(source), tmp_path / "scratch", Runner(), Notes(), like=wide)


def test_an_import_can_be_run_again_with_the_options_that_it_saved_but_not_over_edited_ones(source, tmp_path):
    data = imported(source, tmp_path / "data", "--num-ceps=9\n").path
    before, saved = contents(data), data / "conf/mfcc.conf"
    import_audio(source, data, mfcc_config=saved)
    assert contents(data) == before
    saved.write_text("--num-ceps=8 # mine\n")
    with pytest.raises(InputError, match="would overwrite the input"):
        import_audio(source, data, mfcc_config=saved)
