import re
import subprocess
import sys

import pytest

from kaldi_stab import InputError, api
from kaldi_stab.cli.config import expand
from kaldi_stab.cli.help import COMMAND_GROUPS

COMMANDS = [name.replace("_", "-") for name in api.__all__]
OPTIONS, SWITCHES = ["--nj", "--cmd", "--per-speaker"], ["--per-speaker"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example_whose_options_exist(cli, command):
    ran = cli(command, "--help")
    example, _, reference = ran.out.partition("Example")[2].partition("Arguments:")
    assert ran.code == 0 and f"kaldi-stab {command} " in example
    assert set(re.findall(r"--[\w-]+", example)) <= set(re.findall(r"--[\w-]+", reference))


def test_the_command_list_is_grouped_and_cuts_no_sentence_short(cli):
    listed = cli("--help").out.partition("Getting started:")[2]
    assert re.findall(r"^  ([a-z-]+) ", listed, re.MULTILINE) == [
        name for names in COMMAND_GROUPS.values() for name in names
    ]
    assert all(f"\n  {command} " in listed for command in COMMANDS) and "..." not in listed


def test_rare_options_stand_apart(cli):
    usual, _, rare = cli("select", "--help").out.partition("Less common options:")
    assert "--budget" in usual and "--lexicon" in usual and "--transform-dir" not in usual and "--transform-dir" in rare


def test_help_imports_nothing_heavy():
    program = "import sys, atexit; atexit.register(lambda: print('numpy' in sys.modules)); import kaldi_stab.__main__"
    done = subprocess.run([sys.executable, "-c", program, "--help"], capture_output=True, text=True)
    assert all(command in done.stdout for command in COMMANDS) and done.stdout.endswith("False\n")


def test_the_command_line_overrules_a_config_file_in_either_of_kaldis_styles(tmp_path):
    (config := tmp_path / "conf").write_text(
        "\ufeff--nj=4 # jobs\r\n\r\ncmd='queue.pl --mem 2G'\r\nper_speaker=true\r\n"
    )
    arguments = expand(["--nj", "2", f"--config={config}", "in", "out"], OPTIONS, SWITCHES)
    assert arguments == ["--cmd=queue.pl --mem 2G", "--per-speaker", "--nj=2", "in", "out"]
    assert "--per-speaker" not in expand(["--per-speaker", "false", "--config", str(config)], OPTIONS, SWITCHES)


def test_an_unknown_line_in_a_config_file_is_named(tmp_path):
    (tmp_path / "conf").write_text("--nj=4\n--beam=10\n")
    with pytest.raises(InputError, match="conf:2: --beam is not an option"):
        expand(["--config", str(tmp_path / "conf")], OPTIONS, SWITCHES)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--nj=0"], "--nj is 0"),
        (["--seed=-1"], "--seed is -1"),
        (["--cmd=nowhere.pl"], "nowhere.pl is not on PATH"),
        (["--phone-map=missing"], "missing: No such file"),
        (["--features=lda"], "needs a Kaldi alignment directory"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(cli, simulated, tmp_path, arguments, message):
    ran = cli("stability", *arguments, simulated / "data/train", simulated / "train.ctm", tmp_path / "exp/out")
    assert ran.code == 1 and message in ran.err and ran.err.count("\n") == 1
    assert not list(tmp_path.iterdir())
