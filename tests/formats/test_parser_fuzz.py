"""Damaged files give a result or an InputError. Set FUZZ_ROUNDS for a longer run."""

import os
import random
import struct
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from alignment_files import TEXT_MODEL, htk_file, int_ark, kaldi_dir, rows, textgrid, write

from kaldi_stab import InputError
from kaldi_stab.api import convert, import_htk
from kaldi_stab.formats.htk.features import read_features
from kaldi_stab.formats.kaldi.options import apply_options, read_config
from kaldi_stab.formats.user_table import read_user_table

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 120))
PIECES = [
    b"\n",
    b" ",
    b'"',
    b"'",
    b"\\",
    b"\0",
    b"\xff",
    b"-",
    b".",
    b"9" * 25,
    b"1e999",
    b"0",
    b"*",
    b"/",
    b"[2]",
    b"\x7f",
]


def sized(*values):
    return b"".join(b"\4" + struct.pack("<i", value) for value in values)


# One phone with one state, whose ids are 1 (the self-loop) and 2.
BINARY_MODEL = (
    b"\0B<TransitionModel> <Topology> "
    + (sized(1) + struct.pack("<i", 1) + sized(2) + struct.pack("<2i", -1, 0))
    + sized(1, 2, 0, 2, 0, 0, 1, 0, -1, 0)
    + (b"</Topology> <Triples> " + sized(1, 1, 0, 0))
)
TIERS = [("A - words", [(0, 1, "hi")]), ("A - phones", [(0, 0.5, "h"), (0.5, 1, "")]), ("tones", [(0.2, "H")])]
MLF = '#!MLF!#\n"*/u.lab"\n0 100000 s2 -1.5 a-b+c -3.5 W\n100000 200000 s3\n///\n0 1 a\n.\n'
MLF += '"v.lab"\n0 90000 s2 b \\312\n.\n'
SEEDS = {
    "a.ctm": b";; c\nu A 0.00 0.10 a 0.5\nu A * * <ALT_BEGIN>\nu A 0.1 0.2 b\nu A * * <ALT_END>\nu B 0 1 c\n",
    "plain.ctm": b"u 1 0.00 0.10 a\nu 1 0.10 0.20 b\nv 1 0.00 0.30 a\n",
    "a.TextGrid": textgrid([*TIERS, ("A - states", [(0, 0.5, "0")])], 1).encode(),
    "a.mlf": MLF.encode(),
    "a.lab": b"0 100000 a[2] -1.0 'x y'\n100000 200000 a[3]\n200000 200000 sp[2]\n",
    "xlabel.lab": b"separator ;\n#\n0.21 125 pau ; x\n0.3 125 g\n",
    "text/final.mdl": TEXT_MODEL.encode(),
    "binary/final.mdl": BINARY_MODEL,
    "archive/ali.1": int_ark({"u": [2, 1, 4, 6, 8], "v": [2, 4]}) + b"w 2 4\n",
}


def mutations(seed, name):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        data = bytearray(seed)
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(data) + 1), rng.randrange(len(seed))
            piece = rng.choice([rng.choice(PIECES), rng.randbytes(1), b"", seed[other : other + 12]])
            data[at : at + rng.choice([0, 1, 1, len(piece), 9])] = piece
        yield bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_alignment_converts_to_something_readable_or_is_refused(tmp_path, name):
    path = ali = tmp_path / name
    if "/" in name:
        ali = kaldi_dir(path.parent, {"u": [2, 1] if "binary" in name else [2, 1, 4]})
        if "archive" in name:
            (ali / "ali.1.gz").unlink()
    write(path, SEEDS[name])
    assert rows(ali)
    for number, data in enumerate(mutations(SEEDS[name], name)):
        write(path, data)
        to = ("ctm", "textgrid", "mlf", "lab")[number % 4]
        try:
            convert(ali, tmp_path / to, to=to)
        except InputError:
            continue
        try:
            rows(tmp_path / to)
        except InputError as error:
            assert any(fine in str(error) for fine in ("no timed labels", "--tier", "under a millisecond")), data


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_parameter_files_and_script_lists_import_or_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seeds = {"a.mfc": htk_file(np.ones((8, 1)), 6), "a.scp": b"x.mfc=a.mfc[0,3]\n'a.mfc'\n"}
    for name, seed in seeds.items():
        for data in mutations(seed, name):
            for each, good in seeds.items():
                write(tmp_path / each, data if each == name else good)
            with suppress(InputError):
                assert import_htk("a.scp", "out").utterances


def test_a_header_that_claims_a_huge_size_allocates_nothing(tmp_path):
    huge = 2**31 - 1
    grid = write(tmp_path / "a.TextGrid", textgrid([("phones", [])], 1).removesuffix("0\n") + "9999999\n")
    features = write(tmp_path / "a.mfc", struct.pack(">iihH", huge, 100_000, 32_000, 6))
    model = kaldi_dir(tmp_path / "model", {"u": [2]}, BINARY_MODEL.replace(sized(1, 1, 0, 0), sized(huge)))
    archive = kaldi_dir(tmp_path / "archive", {})
    write(archive / "ali.2", b"u \0B" + sized(huge, 2))
    for read, path in ((rows, grid), (read_features, features), (rows, model), (rows, archive)):
        with pytest.raises(InputError):
            read(path)  # imports what it needs
        tracemalloc.start()
        with pytest.raises(InputError):
            read(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20 << 20  # one block's buffer


def test_damaged_options_and_user_tables_give_their_types_or_an_input_error(tmp_path):
    defaults = {"on": False, "count": 1, "scale": 0.5, "name": ""}
    for data in mutations(b"--on=true\ncount=3 # c\n--scale=0.25\n--name='a b'\n", "options"):
        with suppress(InputError):
            values = apply_options(read_config(write(tmp_path / "conf", data)), defaults)
            assert list(map(type, values.values())) == [bool, int, float, str]
    for data in mutations(b'001,ann\n"002","Bob Lee"\n003,cy,\n', "table"):
        with suppress(InputError):
            assert all(read_user_table(write(tmp_path / "table", data), columns=[2]).values())
