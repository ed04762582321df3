import gzip
import random
from itertools import accumulate, pairwise, permutations

import numpy as np
import pytest
from alignment_files import data_dir, kaldi_dir, rows, textgrid, write

from kaldi_stab import InputError
from kaldi_stab.api import convert
from kaldi_stab.corpus.load import load_corpus

FORMATS = ("ctm", "textgrid", "mlf", "lab")


@pytest.mark.parametrize("shift", [0.01, 0.0125])
def test_every_chain_of_formats_returns_the_frames_of_an_hour_long_recording(tmp_path, shift):
    rng = random.Random(0)
    frames = list(accumulate((rng.randint(1, 2000) for _ in range(400)), initial=0))
    labels = [rng.choice(["a", "'em", "7", "-1.5", 'q"', "r\\", "ʃ", ".", "///", "s2"]) for _ in frames]
    lines = (
        f"u 1 {a * shift:.4f} {(b - a) * shift:.4f} {p}\n" for (a, b), p in zip(pairwise(frames), labels, strict=False)
    )
    source = write(tmp_path / "source.ctm", "".join(lines))
    expected = rows(source)
    assert [round(end / shift) for _, end, _ in expected["u"]] == frames[1:] and frames[-1] * shift > 3600
    for chain in permutations(FORMATS):
        path = source
        for to in chain:
            convert(path, path := tmp_path / to, to=to)
        assert rows(path) == expected


@pytest.mark.parametrize("corpus", ["an4", "speechocean"])
def test_words_phones_and_states_of_a_kaldi_alignment_survive_textgrid_and_mlf(corpora, tmp_path, corpus):
    root = corpora / corpus
    ali, data = root / "exp/ali_dev", root / "data/dev"
    convert(ali, tmp_path / "grids", to="textgrid", data=data, lang=root / "lang")
    convert(tmp_path / "grids", tmp_path / "a.mlf", to="mlf")
    for level in ("phones", "states"):
        assert rows(tmp_path / "a.mlf", level) == rows(ali, level)
    transcripts = {utt: words for utt, *words in map(str.split, (data / "text").read_text().splitlines())}
    words = rows(tmp_path / "a.mlf", "words")
    for utt, phones in rows(ali).items():
        # The position suffixes, which the search for words does not look at, say where each begins and ends.
        starts = [start for start, _, phone in phones if phone.endswith(("_B", "_S"))]
        ends = [end for _, end, phone in phones if phone.endswith(("_E", "_S"))]
        assert words[utt] == list(zip(starts, ends, transcripts[utt], strict=True))


def test_a_kaldi_directory_gives_the_bytes_of_kaldis_own_ctm(corpora, tmp_path):
    convert(corpora / "an4/exp/ali_train", tmp_path / "a.ctm.gz", to="ctm")
    expected = (corpora / "an4/train.ctm").read_bytes().replace(b" \n", b"\n")
    assert gzip.decompress((tmp_path / "a.ctm.gz").read_bytes()) == expected


def test_words_are_found_without_position_phones_and_failures_are_counted(tmp_path):
    a, b, sil = [6, 8], [10, 12], [2, 4]
    ali = kaldi_dir(tmp_path / "ali", {"u": sil + a + b + b + sil + a, "v": a})
    data = data_dir(tmp_path / "data", utt2spk="u s\nv s\n", text="u AB B NEW\nv B\n")
    write(tmp_path / "lang/phones/align_lexicon.txt", "<eps> <eps> sil\nAB AB a\nAB AB a b\nB B b\n<unk> <unk> a\n")
    write(tmp_path / "lang/oov.txt", "<unk>\n")
    result = convert(ali, tmp_path / "w.ctm", to="ctm", level="words", data=data, lang=tmp_path / "lang")
    assert rows(tmp_path / "w.ctm") == {"u": [(0.02, 0.06, "AB"), (0.06, 0.08, "B"), (0.1, 0.12, "NEW")]}
    assert "do not spell their transcripts: 1 (first: v)" in result.summary[-1]


def test_the_summary_says_what_the_target_cannot_hold(tmp_path):
    lab = write(tmp_path / "u.lab", "0 100000 s2 'a b' -1.5 W\n")
    to_ctm = "\n".join(convert(lab, tmp_path / "a.ctm", to="ctm").summary)
    assert all(loss in to_ctm for loss in ("Words left out", "States left out", "white space became _"))
    assert (tmp_path / "a.ctm").read_text() == "u 1 0.000 0.010 a_b -1.5\n"
    assert "Scores left out" in convert(lab, tmp_path / "grids", to="textgrid").summary[1]
    grid = write(tmp_path / "u.TextGrid", textgrid([("words", [(0, 0.7, "W")]), ("phones", [(0, 1, "a")])], 1))
    assert "Words moved" in convert(grid, tmp_path / "a.mlf", to="mlf").summary[1]


@pytest.mark.parametrize("to", ["textgrid", "lab", "mlf"])
def test_no_id_escapes_the_output_or_collides_with_another(tmp_path, to):
    ids = ["../up", f"{tmp_path}/abs", "..", ".hidden", "a/b", "a%2Fb", "a\\b", "Case", "case", "CASE", "x.y", "q'*\""]
    ctm = write(tmp_path / "a.ctm", "".join(f"{utt} 1 0 1 p{number}\n" for number, utt in enumerate(ids)))
    out = tmp_path / "deep/out"
    convert(ctm, out, to=to)
    assert rows(out) == rows(ctm)
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path != ctm]
    files = [path for path in files if not path.name.endswith(".kaldi_stab.json")]
    assert all(out in (path, path.parent) for path in files)
    assert len({path.name.lower() for path in files}) == len(files)


def test_data_limits_the_output_and_unrelated_data_writes_nothing(tmp_path):
    ctm = write(tmp_path / "a.ctm", "u 1 0 1 a_B\nv 1 0 1 b\n")
    data = data_dir(tmp_path / "data", utt2spk="u s\nw s\n")
    result = convert(ctm, tmp_path / "b.ctm", to="ctm", data=data, drop_positions=True)
    assert rows(tmp_path / "b.ctm") == {"u": [(0, 1, "a")]}
    assert "skipped: 1 (first: v)" in result.summary[1] and "no alignment: 1 (first: w)" in result.summary[2]
    with pytest.raises(InputError, match=r"such as x, but .* such as u"):
        convert(ctm, tmp_path / "out", to="lab", data=data_dir(tmp_path / "other", utt2spk="x s\n"))
    assert not (tmp_path / "out").exists()


def test_inputs_are_never_overwritten(tmp_path):
    ali = kaldi_dir(tmp_path / "ali", {"u": [2, 4]})
    with pytest.raises(InputError, match="would overwrite"):
        convert(ali, ali / "final.mdl", to="ctm")
    for _ in range(2):
        convert(ali, ali / "phones.ctm", to="ctm")
    convert(ali, tmp_path / "labs", to="lab")
    with pytest.raises(InputError, match="within the input"):
        convert(tmp_path / "labs", tmp_path / "labs/new", to="lab")


def test_the_command_converts_and_every_format_gives_an_analysis_the_same_tokens(cli, simulated, tmp_path):
    expected = load_corpus(simulated / "data/dev", simulated / "dev.ctm")
    for to in FORMATS:
        ran = cli("convert", "--to", to.upper(), simulated / "dev.ctm", tmp_path / to)
        assert ran.code == 0 and f"{len(expected.utts):,} ids" in ran.out
        corpus = load_corpus(simulated / "data/dev", tmp_path / to)
        np.testing.assert_equal((corpus.phones, vars(corpus.tokens)), (expected.phones, vars(expected.tokens)))


def test_the_command_explains_a_bad_option(cli, simulated, tmp_path):
    ran = cli("convert", "--to=ctm", "--time=recording", simulated / "dev.ctm", tmp_path / "a.ctm")
    assert ran.code == 1 and "Give --data" in ran.err
