import subprocess

import kaldiio
import numpy as np
import pytest
from alignment_files import htk_file, rows, write
from small_corpus import save, write_corpus

from kaldi_stab import InputError
from kaldi_stab.api import export_htk, import_htk, subset
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.importers.feature_dir import utterance_ids

MFCC_0_D_A = 0x2000 + 0x300 + 6
FRAMES = np.random.default_rng(0).normal(size=(40, 6)).astype(np.float32)


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """Speakers 1 and 13, whose files 1_a and 13_a no ordering makes valid for Kaldi."""
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "my files/1_a.mfc", htk_file(FRAMES[:10], MFCC_0_D_A, order="<"))
    write(tmp_path / "all.chunk", htk_file(FRAMES, MFCC_0_D_A))
    write(tmp_path / "train.scp", '"my files/1_a.mfc"\n13_a.mfc=all.chunk[10,24]\n13_b.mfc=all.chunk[25,39]\n')
    write(tmp_path / "speakers", "1_a 1\n13_a 13\n13_b 13\n")
    write(tmp_path / "words.mlf", '#!MLF!#\n"*/1_a.lab"\n\\\'EM\n7\n.\n"*/13_a.lab"\nA\n.\n"*/13_b.lab"\nB\n.\n')
    write(tmp_path / "ali.mlf", '#!MLF!#\n"*/1_a.rec"\n0 1000000 m\n.\n"*/13_b.rec"\n0 1500000 b\n.\n')
    import_htk("train.scp", "data", utt2spk="speakers", words="words.mlf")
    return tmp_path / "data"


def test_an_import_has_features_statistics_transcripts_and_ids_that_its_labels_still_match(corpus):
    assert read_table(corpus / "utt2spk") == {"1-1_a": "1", "13-13_a": "13", "13-13_b": "13"}
    assert read_table(corpus / "text")["1-1_a"] == "'EM 7"
    assert (corpus / "feature_kind").read_text() == "MFCC_0_D_A\n"
    np.testing.assert_array_equal(np.concatenate(list(kaldiio.load_scp(str(corpus / "feats.scp")).values())), FRAMES)
    statistics = kaldiio.load_scp(str(corpus / "cmvn.scp"))["13"]
    np.testing.assert_allclose(statistics[0], [*FRAMES[10:].sum(axis=0), 30], rtol=1e-5)
    assert rows(corpus.parent / "ali.mlf", data=corpus) == {"1-1_a": [(0, 0.1, "m")], "13-13_b": [(0, 0.15, "b")]}


def test_kaldi_accepts_an_import(kaldi, kaldi_root, corpus):
    recipe = kaldi_root / "egs/wsj/s5"
    subprocess.run(["utils/validate_data_dir.sh", "--no-wav", corpus], cwd=recipe, check=True)


@pytest.mark.parametrize("speakers", [["1", "13"], ["a", "a-b"], ["a", "a+b"], ["b", "a"]])
def test_our_ids_always_sort_as_their_speakers_do(speakers):
    ids = utterance_ids([f"{speaker}_z" for speaker in speakers], speakers)
    assert [speaker for _, speaker in sorted(zip(ids, speakers, strict=True))] == sorted(speakers)


def test_a_mask_names_the_speakers_and_must_match_every_file(corpus, tmp_path):
    assert import_htk("train.scp", "masked", speaker_mask="*_%.mfc").speakers == 2
    assert read_table(tmp_path / "masked/utt2spk") == {"a-13_a": "a", "a-1_a": "a", "b-13_b": "b"}
    with pytest.raises(InputError, match=r"does not match my files/1_a\.mfc \(1 of 3"):
        import_htk("train.scp", "other", speaker_mask="%%_*")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (htk_file(FRAMES, 6), "holds 6 columns of MFCC_0_D_A .* but .* holds 6 columns of MFCC every"),
        (htk_file(FRAMES * np.nan, MFCC_0_D_A), "1-1_a hold NaN"),
    ],
    ids=["kinds", "nan"],
)
def test_mixed_or_bad_features_write_nothing(corpus, tmp_path, data, message):
    write(tmp_path / "my files/1_a.mfc", data)
    with pytest.raises(InputError, match=message):
        import_htk("train.scp", "other", utt2spk="speakers")
    assert not (tmp_path / "other").exists()


def test_a_selection_from_htk_lists_the_original_files_under_their_own_names(corpus, tmp_path):
    subset(corpus, "part", utt_list=write(tmp_path / "list", "1-1_a\n13-13_b\n"))
    assert not export_htk("part", "htk", ali="ali.mlf").copied
    listed = f'"{tmp_path}/my files/1_a.mfc"\n13_b.mfc={tmp_path}/all.chunk[25,39]\n'
    assert (tmp_path / "htk/features.scp").read_text() == listed
    assert (tmp_path / "htk/words.mlf").read_text() == '#!MLF!#\n"*/1_a.lab"\n\\\'EM\n"7"\n.\n"*/13_b.lab"\nB\n.\n'
    assert rows(tmp_path / "htk/phones.mlf") == rows(tmp_path / "ali.mlf")
    assert (tmp_path / "htk/phones.list").read_text() == "b\nm\n"

    (tmp_path / "all.chunk").unlink()
    with pytest.raises(InputError, match="Give --copy"):
        export_htk("part", "htk")
    export_htk("part", "htk", copy=True)
    assert (tmp_path / "htk/features/13-13_b.htk").read_bytes() == htk_file(FRAMES[25:], MFCC_0_D_A)


def test_exported_files_equal_those_of_copy_feats_to_htk(kaldi, corpora, tmp_path):
    data = corpora / "an4/data/dev"
    export_htk(data, tmp_path / "ours")
    (tmp_path / "kaldi").mkdir()
    command = ["copy-feats-to-htk", f"--output-dir={tmp_path}/kaldi", "--output-ext=htk", f"scp:{data}/feats.scp"]
    subprocess.run(command, check=True)
    for utt in read_table(data / "utt2spk"):
        ours, theirs = ((tmp_path / folder / f"{utt}.htk").read_bytes() for folder in ("ours/features", "kaldi"))
        assert ours[:12] == theirs[:12]
        # The two expand compressed matrices with different rounding.
        np.testing.assert_allclose(np.frombuffer(ours[12:], ">f4"), np.frombuffer(theirs[12:], ">f4"), atol=1e-4)


@pytest.mark.parametrize("name", ["kaldi_test.wav.fbank_htk.1", "kaldi_test.wav.plp_htk.1", "pyhtk_file8k.htk"])
def test_imported_features_equal_those_of_copy_feats(kaldi, shared, tmp_path, name):
    path = shared / "formats/htk" / name
    import_htk(write(tmp_path / "a.scp", f"u={path}\n"), tmp_path / "data")
    table = write(tmp_path / "kaldi.scp", f"u {path}\n")
    subprocess.run(["copy-feats", "--htk-in", f"scp:{table}", f"ark:{tmp_path}/kaldi.ark"], check=True)
    assert (tmp_path / "data/data/feats.ark").read_bytes() == (tmp_path / "kaldi.ark").read_bytes()


def test_deltas_that_htk_made_are_not_added_again_even_to_a_subset(corpus, tmp_path):
    subset(corpus, "part", utt_list=corpus / "utt2spk")
    assert load_corpus(corpus, None).dim == load_corpus(tmp_path / "part", None).dim == FRAMES.shape[1]


def test_the_commands_take_a_corpus_to_htk_and_back(cli, simulated, tmp_path):
    data, htk, back = simulated / "data/dev", tmp_path / "htk", tmp_path / "back"
    assert cli("export-htk", "--ali", simulated / "dev.ctm", data, htk).code == 0
    options = ["--utt2spk", data / "utt2spk", "--words", htk / "words.mlf"]
    assert cli("import-htk", *options, htk / "features.scp", back).code == 0
    for name in ("utt2spk", "text", "utt2num_frames"):
        assert read_table(back / name) == read_table(data / name)
    assert rows(htk / "phones.mlf", data=back) == rows(simulated / "dev.ctm")


def test_repeated_stems_get_patterns_of_whole_paths_since_htk_matches_a_star_to_base_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for speaker in ("ann", "bob"):
        write(tmp_path / f"mfc/{speaker}/sa1.mfc", htk_file(FRAMES))
    write(tmp_path / "train.scp", "mfc/ann/sa1.mfc\nmfc/bob/sa1.mfc\n")
    write(tmp_path / "words.mlf", '#!MLF!#\n"mfc/ann/sa1.lab"\nA\n.\n"mfc/bob/sa1.lab"\nB\n.\n')
    import_htk("train.scp", "data", speaker_regex="mfc/(.*)/", words="words.mlf")
    export_htk("data", "htk", ali=write(tmp_path / "a.ctm", "ann-sa1 1 0 0.4 a\nbob-sa1 1 0 0.4 b\n"))
    sought = [f'"{line.removesuffix(".mfc")}.lab"' for line in (tmp_path / "htk/features.scp").read_text().split()]
    for name in ("words.mlf", "phones.mlf"):
        assert (tmp_path / "htk" / name).read_text().splitlines()[1::3] == sought
    import_htk("htk/features.scp", "back", speaker_regex="mfc/(.*)/", words="htk/words.mlf")
    assert read_table(tmp_path / "back/text") == {"ann-sa1": "A", "bob-sa1": "B"}


def test_transcripts_in_another_encoding_are_exported_as_their_bytes(corpus, tmp_path):
    write(corpus / "text", b"1-1_a d\xe9j\xe0\n13-13_a A\n13-13_b B\n")
    export_htk(corpus, "htk")
    assert (tmp_path / "htk/words.list").read_bytes() == b"A\nB\nd\xe9j\xe0\n"


def test_an_utterance_with_no_frames_is_not_exported(tmp_path):
    data, ctm, matrices = write_corpus(tmp_path)
    save(data, matrices | {"s0-1": np.zeros((0, 0))})
    exported = export_htk(data, tmp_path / "htk", ali=ctm)
    assert "Utterances with no frames, left out: 1 (first: s0-1)." in exported.summary
    assert {path.stem for path in (tmp_path / "htk/features").iterdir()} == matrices.keys() - {"s0-1"}
    assert rows(tmp_path / "htk/phones.mlf").keys() == matrices.keys() - {"s0-1"}
