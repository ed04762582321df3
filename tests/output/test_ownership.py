import json
import os
import zlib
from pathlib import Path

import pytest
from output.files import put, visible, write, write_file
from small_corpus import contents, shell

from kaldi_stab import InputError
from kaldi_stab.api import select
from kaldi_stab.output import MANIFEST, output_folder

IMPORTED = {"utt2spk": "u s", "data/feats.ark": "features"}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refused_at_once(command, out, inputs, message):
    before = contents(Path())
    with pytest.raises(InputError, match=message), output_folder(command, Path(out), map(Path, inputs)):
        pytest.fail("the work began")
    assert contents(Path()) == before


def test_a_second_run_leaves_nothing_stale_and_keeps_the_users_files():
    write(out := Path("out"), {"a": "1", "old/b": "2"})
    put(out, {"notes": "mine", "more/notes": "mine too"})
    (out / "link").symlink_to("nowhere")
    (out / "empty").mkdir()
    out.chmod(0o750)
    write(out, {"a": "3", "new/c": "4"})
    assert visible(out) == {"a": "3", "new/c": "4", "notes": "mine", "more/notes": "mine too"}
    assert not (out / "old").exists() and (out / "empty").is_dir() and (out / "link").readlink() == Path("nowhere")
    assert out.stat().st_mode & 0o777 == 0o750 and list(Path().iterdir()) == [out]


def test_the_current_folder_can_be_the_output():
    for text in "12":
        write(Path(), {"a": text})
    assert Path("a").read_text() == "2"


def test_an_output_that_is_a_link_stays_one():
    Path("disk").mkdir()
    Path("out").symlink_to("disk")
    for text in "12":
        write(Path("out"), {"a": text})
    assert Path("out").is_symlink() and visible(Path("disk")) == {"a": "2"}


def test_an_edited_file_or_a_users_report_stops_the_run_before_it_begins():
    write(Path("grids"), {"a.TextGrid": "1"})
    put(Path(), {"grids/a.TextGrid": "corrected", "exp/report.html": "mine", "data/data/feats.ark": "mine"})
    refused_at_once("convert", "grids", [], "changed since")
    refused_at_once("plan", "exp", [], "did not write")
    refused_at_once("import-htk", "data", [], "did not write")


def test_a_users_file_with_a_name_that_the_work_reveals_is_kept():
    put(Path(), {"grids/a.TextGrid": "mine", "exp/design.tsv": "mine"})
    with pytest.raises(InputError, match="did not write"):
        write(Path("grids"), {"a.TextGrid": "1", "b.TextGrid": "1"})
    assert visible(Path("grids")) == {"a.TextGrid": "mine"}
    write(Path("exp"), {"design.tsv": "1", "results.json": "1"}, command="plan")
    assert visible(Path("exp")) == {"design.tsv": "1", "results.json": "1", ".backup/1/design.tsv": "mine"}


def test_a_command_replaces_no_output_of_another_nor_a_part_of_one():
    write(Path("data/train"), IMPORTED, command="import-htk")
    write(Path("parts"), {"train/utt2spk": "u s"}, command="split")
    write(Path("ali"), {"phones.ctm": "1"}, command="align")
    for command in ("plan", "select", "import-audio"):
        refused_at_once(command, "data/train", [], "output of kaldi-stab import-htk")
        refused_at_once(command, "parts/train", [], "output of kaldi-stab split")
    refused_at_once("split", "data", [], "data/train holds the output of kaldi-stab import-htk")
    with pytest.raises(InputError, match="output of kaldi-stab align"):
        write_file(Path("ali/phones.ctm"), "2")
    write(Path("data/train/plan"), {"report.html": "1"}, [Path("data/train")], command="plan")


@pytest.mark.parametrize("table", ["feats.scp", "cmvn.scp", "wav.scp"])
@pytest.mark.parametrize(
    "entry",
    [
        "{out}/data/feats.ark",
        "{out}/data/feats.ark:12[0:9,0:3]\r",
        "{absolute}/data/feats.ark:12",
        "all/../{out}/data/feats.ark:2",
        "linked_folder/feats.ark:2",
        "linked.ark:2",
        "copy-feats ark:linked.ark:2 -|",
        "cat <linked.ark|sox - -t wav - |",
        "cat '{out}/data/feats.ark' |",
        """copy-feats "ark,s,cs:cat '{out}/data/feats.ark' |" ark:- |""",
        "tool --in={escaped}/data/feats.ark |",
        "cat linked_folder/*.ark |",
        "copy-feats scp:other.scp ark:- |",
    ],
)
def test_whatever_an_inputs_scp_file_names_is_an_input(table, entry):
    write(out := Path("my train"), IMPORTED, command="import-audio")
    Path("linked_folder").symlink_to(out / "data")
    Path("linked.ark").symlink_to(out / "data/feats.ark")
    entry = entry.format(out=out, absolute=out.absolute(), escaped=r"my\ train")
    put(Path(), {"all/utt2spk": "u s", f"all/{table}": f"t other.ark:1\nu\t{entry}\n", "other.scp": "u linked.ark:2"})
    for source in ("all", f"all/{table}"):
        refused_at_once("import-audio", out, [source], "would overwrite the input all")


def test_an_input_is_never_the_output_by_any_name():
    write(Path("out"), {"train/utt2spk": "u s"}, command="split")
    put(Path(), {"data/train/utt2spk": "u s"})
    Path("link").symlink_to("out")
    for folder, target in (("linked_file", "out/train/utt2spk"), ("linked_folder", "out/train")):
        Path(folder).mkdir()
        Path(folder, "part").symlink_to(Path("..", target))
    for source in ("link", "link/train", "out/train/utt2spk", "linked_file", "linked_folder"):
        refused_at_once("split", "out", [source], "would overwrite the input")
    refused_at_once("split", "data", ["data/train"], "would overwrite the input")
    with pytest.raises(InputError, match="would overwrite the input"):
        write_file(Path("link/train/utt2spk"), "", [Path("out/train/utt2spk")])


def test_an_output_may_hold_an_input_lie_in_one_or_be_hard_linked_to_one():
    put(Path(), {"data/all/utt2spk": "u s", "audio/a.wav": "sound"})
    for text in "12":
        write(Path("data"), {"train/utt2spk": text}, [Path("data/all")], command="split")
        write(Path("audio/data"), {"utt2spk": text}, [Path("audio")], command="import-audio")
    os.link("data/train/utt2spk", "data/all/text")
    write(Path("data"), {"train/utt2spk": "3"}, [Path("data/all")], command="split")
    assert visible(Path("data")) == {"all/utt2spk": "u s", "all/text": "2", "train/utt2spk": "3"}


def test_what_others_wrote_in_a_data_directory_moves_to_a_new_backup_each_time(caplog):
    write(out := Path("out"), {"5pc/utt2spk": "1", "5pc/cmvn.scp": "1"}, command="select")
    put(out, {"5pc/cmvn.scp": "edited", "5pc/split2/1/text": "stale", "5pc/data/cmvn.ark": "named by others"})
    write(out, {"utt2spk": "2"}, command="select")
    put(out, {"utt2dur": "added", "notes": "mine"})
    write(out, {"utt2spk": "3"}, command="select")
    assert visible(out) == {
        "utt2spk": "3",
        "notes": "mine",
        "5pc/data/cmvn.ark": "named by others",
        ".backup/1/5pc/cmvn.scp": "edited",
        ".backup/1/5pc/split2/1/text": "stale",
        ".backup/2/utt2dur": "added",
    }
    assert "out/.backup/2: 1 (first: utt2dur)" in caplog.text


def test_select_replaces_what_kaldis_scripts_made_or_touched(recipe, corpora):
    data, out = corpora / "an4/data/train", recipe / "data/small"
    shell(f"utils/subset_data_dir.sh {data} 50 {out}; utils/split_data.sh {out} 2")
    by_kaldi = contents(out)
    for budget in (20, 30):
        select(data, None, out, budget=budget, method="random")
        shell(f"steps/compute_cmvn_stats.sh {out}; utils/fix_data_dir.sh {out}; utils/validate_data_dir.sh {out}")
        assert len((out / "utt2spk").read_text().splitlines()) == budget
    assert contents(out / ".backup/1") == by_kaldi


def test_a_file_is_replaced_only_if_it_is_ours_or_nothing_is_lost():
    put(Path(), {"mine.mlf": "mine", "empty.mlf": "", "same.mlf": "1"})
    for name in ("new.mlf", "empty.mlf", "same.mlf", "x" * 250 + ".mlf"):
        for text in "12":
            write_file(Path(name), text)
        assert Path(name).read_text() == "2"
    Path("new.mlf").write_text("edited")
    for name, message in (("mine.mlf", "did not write"), ("new.mlf", "changed since")):
        with pytest.raises(InputError, match=message):
            write_file(Path(name), "3")
    assert (Path("mine.mlf").read_text(), Path("new.mlf").read_text()) == ("mine", "edited")


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("plan", {"results.json": '{"command": "kaldi-stab plan --seed=0 data ali OUT"}', "report.html": ""}),
        ("select", {"results.json": '{"command": "kaldi-stab select data OUT"}', "utt_list": ""}),
        ("import-htk", {**IMPORTED, "utt2htk": ""}),
        ("import-audio", {**IMPORTED, "conf/mfcc.conf": ""}),
        ("export-htk", {"features.scp": ""}),
        ("install-scripts", {"select_data.sh": ""}),
        ("demo", {"report.html": ""}),
        ("convert", {"u.TextGrid": ""}),
    ],
)
def test_a_version_1_folder_is_replaced_only_by_the_command_that_made_it(command, files):
    put(out := Path("out"), files)
    put(Path(), {"precious": ""})
    outside = {"../precious": "", str(Path("precious").absolute()): ""}
    checksums = {name: [zlib.crc32(text.encode())] for name, text in (files | outside).items()}
    (out / MANIFEST).write_text(json.dumps({"version": 1, "files": checksums}))
    refused_at_once("variation", out, [], f"output of kaldi-stab {command},")
    write(out, {"new": "2"}, command=command)
    assert visible(out) == {"new": "2"} and Path("precious").exists()


@pytest.mark.parametrize("text", ["", "[]", '{"version": 3, "files": {}}', '{"version": 2, "files": [1]}'])
def test_a_manifest_that_cannot_be_read_is_named(text):
    put(Path("out"), {MANIFEST: text})
    refused_at_once("plan", "out", [], "damaged or from a newer")
