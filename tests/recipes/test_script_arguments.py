"""What the scripts of local/ hand to kaldi-stab, which is a mock here."""

import subprocess
from pathlib import Path

import pytest
from small_corpus import shell

from kaldi_stab.api import install_scripts

ODD = 'o\'neil  "$(touch RAN)" `touch RAN`;* JOB é\\'
SCRIPTS = {
    "analyze_stability.sh": ("stability", "--phones"),
    "plan_corpus.sh": ("plan", "--speaker-cost"),
    "select_data.sh": ("select", "--target"),
    "split_corpus.sh": ("split", "--dev"),
}
MOCK = r"""#!/usr/bin/env bash
printf '%s\0' "$@" >received
[ "$1" = convert ] || cp "${@: -1}"/../valid/* "${@: -1}"
exit "${MOCK_STATUS:-0}"
"""


@pytest.fixture(autouse=True)
def mocked(recipe):
    install_scripts(recipe / "local")
    shell("mkdir bin valid lang; touch lang/phones.txt ali; echo 'export PATH=$PWD/bin:$PATH' >>path.sh")
    for name, line in (("utt2spk", "s-u s"), ("spk2utt", "s s-u"), ("utt_list", "s-u")):
        Path("valid", name).write_text(f"{line}\n")
    Path("bin/kaldi-stab").write_text(MOCK)
    Path("bin/kaldi-stab").chmod(0o755)


def call(script, *arguments):
    return subprocess.run([f"local/{script}", *arguments], capture_output=True, text=True)


def received(script, *arguments):
    done = call(script, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not list(Path().glob("RAN")) and not list(Path().glob(".kaldi_stab.*"))
    return Path("received").read_text().split("\0")[:-1]


def odd_inputs():
    for name in ("valid", "lang", "ali"):
        Path(f"{name}{ODD}").symlink_to(name)
    return [f"{name}{ODD}" for name in ("valid", "lang", "ali", "out")]


@pytest.mark.parametrize("script", SCRIPTS)
def test_paths_and_option_values_stay_text_and_the_alignment_is_optional(script):
    (command, option), (data, lang, ali, out) = SCRIPTS[script], odd_inputs()
    words = received(script, option, ODD, "--opts", "--tier $(touch\nRAN)", data, lang, ali, out)
    assert words[0] == command and words[words.index(option) + 1] == ODD
    assert words[-8:] == ["--lang", lang, "--tier", "$(touch", "RAN)", data, ali, out]
    assert received(script, data, lang, "-out")[-4:] == ["--lang", lang, data, "./-out"]
    assert Path(out, "log", f"{command}.log").exists()


def test_a_lexicon_may_stand_for_the_lang_directory():
    words = received("align_data.sh", "--model", ODD, "valid", "lang/phones.txt", "out")
    assert (words[0], *words[-6:]) == ("align", "--model", ODD, "--lexicon", "lang/phones.txt", "valid", "out")


def test_a_queued_job_gets_paths_as_text():
    data, lang, ali, out = odd_inputs()
    words = received("convert_alignment.sh", "--to", "ctm", "--cmd", "run.pl --mem 2G", data, lang, ali, out)
    assert words == ["convert", "--to", "ctm", "--data", data, "--lang", lang, ali, f"{out}/ali.ctm"]
    assert Path(out, "log/convert.log").exists()


def test_validation_passes_over_backups_and_finds_a_broken_output():
    shell("mkdir -p out/.backup out/other; echo broken | tee out/.backup/{utt2spk,utt_list} out/other/utt2spk")
    received("select_data.sh", "valid", "lang", "out")
    Path("out/spk2utt").write_text("broken\n")
    assert "not a valid" in call("select_data.sh", "--stage", "1", "valid", "lang", "out").stderr


@pytest.mark.parametrize("script", ["plan_corpus.sh", "convert_alignment.sh"])
def test_the_commands_failure_fails_the_script(script, monkeypatch):
    monkeypatch.setenv("MOCK_STATUS", "1")
    assert call(script, "valid", "lang", "ali", "out").returncode != 0 and Path("received").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["valid", "lang", "ali"], "give the output after it"),
        (["valid", "lang", "lang"], "is the input"),
        (["--budget"], "needs a value"),
        (["--stage", "one", "valid", "lang", "out"], "whole number"),
        (["--nothing", "1", "valid", "lang", "out"], "invalid option"),
        (["--help"], "Usage"),
    ],
)
def test_a_mistaken_call_is_named_and_runs_nothing(arguments, message):
    done = call("select_data.sh", *arguments)
    assert done.returncode == 1 and message in done.stderr and not Path("received").exists()
