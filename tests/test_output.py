import json

import pytest
from small_corpus import contents

from kaldi_stab import InputError
from kaldi_stab.output import MANIFEST, output_file, output_folder


def write(out, files, inputs=()):
    with output_folder("test", out, inputs) as stage:
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)


def visible(out):
    return {name: text.decode() for name, text in contents(out).items() if name != MANIFEST}


def test_a_second_run_leaves_nothing_stale_and_keeps_the_users_files(tmp_path):
    write(tmp_path, {"a": "1", "old/b": "2"})
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, {"a": "3", "new/c": "4"})
    assert visible(tmp_path) == {"a": "3", "new/c": "4", "notes": "mine"}
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize(
    ("name", "message"), [("a", "changed since"), ("b", "did not write"), ("utt2dur", "would not match")]
)
def test_files_that_are_not_ours_stop_the_run(tmp_path, name, message):
    write(tmp_path, {"a": "1"})
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        write(tmp_path, {"a": "2", "b": "2", "utt2spk": "2"})
    assert contents(tmp_path) == before


def test_a_failure_leaves_no_trace_and_the_earlier_output_whole(tmp_path):
    write(tmp_path / "old", {"a": "1"})
    before = contents(tmp_path)
    for out in ("old", "deep/new"):
        with pytest.raises(KeyboardInterrupt), output_folder("test", tmp_path / out, ()) as stage:
            (stage / "a").write_text("2")
            raise KeyboardInterrupt
    assert contents(tmp_path) == before and not (tmp_path / "deep").exists()


def test_an_input_is_never_the_output_by_any_name(tmp_path):
    write(tmp_path / "out", {"train/utt2spk": "u s"})
    (tmp_path / "link").symlink_to("out")
    for source in ("link", "link/train", "out/train/utt2spk"):
        with pytest.raises(InputError, match="would overwrite the input"):
            write(tmp_path / "out", {}, [tmp_path / source])
    with (
        pytest.raises(InputError),
        output_file("test", tmp_path / "link/train/utt2spk", [tmp_path / "out/train/utt2spk"]),
    ):
        pass


def test_a_version_1_manifest_opens_and_cannot_reach_outside_its_folder(tmp_path):
    (out := tmp_path / "out").mkdir()
    for path in (out / "a", tmp_path / "precious"):
        path.write_text("1")
    crc_of_1 = 2212294583
    (out / MANIFEST).write_text(json.dumps({"version": 1, "files": {"a": [crc_of_1], "../precious": [crc_of_1]}}))
    write(out, {"b": "2"})
    assert visible(out) == {"b": "2"} and (tmp_path / "precious").exists()
