import re

import numpy as np
import pytest
from page_controls import restoring, typing
from small_corpus import edit, save, write_corpus

from kaldi_stab import api


def halves(data, folder):
    pairs = [line.split() for line in (data / "utt2spk").read_text().splitlines()]
    speakers = np.random.default_rng(0).permutation(sorted({speaker for _, speaker in pairs}))
    for name, half in zip("ab", np.array_split(speakers, 2), strict=True):
        (folder / "list").write_text("".join(f"{utt}\n" for utt, speaker in pairs if speaker in half))
        api.subset(data, folder / name, utt_list=folder / "list")
    return folder / "a", folder / "b"


def relabelled(ctm, folder, phone, copy, every):
    """Every so many tokens of the phone take another name."""
    lines = ctm.read_text().splitlines()
    for index in [i for i, line in enumerate(lines) if re.search(rf" {phone}(_.)?\s*$", line)][::every]:
        lines[index] = re.sub(rf" {phone}(?=(_.)?\s*$)", f" {copy}", lines[index])
    (folder / "changed.ctm").write_text("\n".join(lines) + "\n")
    return folder / "changed.ctm"


def test_halves_share_each_phone_with_itself_whatever_its_name(train, tmp_path):
    (first, second), ctm = halves(train[0], tmp_path), train[1]
    found = api.similarity(first, ctm, tmp_path / "out", data2=second, ali2=relabelled(ctm, tmp_path, "AH", "ə", 1))
    phones = {pair.phone1 for pair in found.pairs}
    assert found.phone_map == {"ə" if phone == "AH" else phone: phone for phone in phones}
    assert sum(pair.verdict == "shareable" for pair in found.pairs) == len(phones)
    same = [pair for pair in found.pairs if pair.verdict == "shareable"]
    distances = [np.log(0.5 / np.array([pair.bound, pair.sampling])) for pair in same]
    assert np.mean(distances, 0)[0] == pytest.approx(np.mean(distances, 0)[1], rel=0.5)


@pytest.mark.parametrize("corpus", ["librispeech", "speechocean"])
def test_halves_of_real_speech_share_phones_but_not_different_vowels(corpora, tmp_path, corpus):
    (first, second), ctm = halves(corpora / corpus / "data/train", tmp_path), corpora / corpus / "train.ctm"
    pairs = api.similarity(first, ctm, tmp_path / "out", data2=second, ali2=ctm).pairs
    assert np.mean([p.verdict == "shareable" for p in pairs if p.phone1 == p.phone2 and p.tokens1 >= 200]) >= 0.9
    vowels = [p for p in pairs if p.phone1 != p.phone2 and p.phone1[0] in "AEIOU" and p.phone2[0] in "AEIOU"]
    assert {p.verdict for p in vowels} == {"distinct", "too little data"}


def test_a_phone_under_two_names_is_merged_by_a_map_that_loads(cli, train, tmp_path):
    ctm = relabelled(train[1], tmp_path, "AH", "AX", 3)
    cli("similarity", train[0], ctm, tmp_path / "out")
    assert (tmp_path / "out/phone_map.txt").read_text() == "AX AH\n"
    merged = api.similarity(train[0], ctm, tmp_path / "again", phone_map=tmp_path / "out/phone_map.txt")
    assert {pair.verdict for pair in merged.pairs} == {"distinct"}


def test_a_rare_phone_is_never_shareable(train, tmp_path):
    ctm = relabelled(train[1], tmp_path, "AH", "AX", 300)
    found = api.similarity(train[0], ctm, tmp_path / "out", data2=train[0], ali2=ctm, margin=0.01)
    assert {pair.verdict for pair in found.pairs if "AX" in (pair.phone1, pair.phone2)} == {"too little data"}


@pytest.mark.parametrize("change", ["dimension", "scale", "frame shift"])
def test_features_that_cannot_be_compared_are_refused(cli, tmp_path, change):
    first = write_corpus(tmp_path / "a")[:2]
    data, ctm, matrices = write_corpus(tmp_path / "b", dim=5 if change == "dimension" else 4)
    if change == "scale":
        save(data, {utt: 5 * matrix for utt, matrix in matrices.items()})
    if change == "frame shift":
        (data / "frame_shift").write_text("0.02\n")
        edit(ctm, lambda text: re.sub(r"\d\.\d\d", lambda time: f"{2 * float(time[0]):.2f}", text))
    assert "cannot be compared" in cli("similarity", *first, data, ctm, tmp_path / "out").err
    assert not (tmp_path / "out").exists()


def test_many_phones_get_a_grid_to_scroll(tmp_path, open_page):
    data, ctm, _ = write_corpus(tmp_path, speakers=8, takes=9)
    edit(ctm, lambda text: re.sub(r"(?m)^s(\d)-(\d)(.*) b$", r"s\1-\2\3 <ʃ\1\2", text))
    api.similarity(data, ctm, tmp_path / "out")
    page = open_page(tmp_path / "out/report.html")
    assert page.count("<td title=") == (8 * 9 + 2) ** 2
    assert page.count("<th>&lt;ʃ78</th>") == 2


def test_one_speaker_is_too_little_data(tmp_path):
    found = api.similarity(*write_corpus(tmp_path, speakers=1, takes=40)[:2], tmp_path / "out")
    assert ({pair.verdict for pair in found.pairs}, found.phone_map) == ({"too little data"}, {})


def test_three_inputs_are_refused(cli, train, tmp_path):
    assert "DATA2 ALI2 OUT" in cli("similarity", *train, train[0], tmp_path / "out").err


def test_too_little_data_is_not_reported_as_distinct(train, tmp_path):
    ctm = relabelled(train[1], tmp_path, "AH", "AX", 300)
    summary = api.similarity(train[0], train[1], tmp_path / "out", data2=train[0], ali2=ctm).summary
    (about_it,) = [line for line in summary if line.endswith(": AX.")]
    assert about_it.startswith("There is too little data to tell")
    assert not [line for line in summary if "distinct" in line and "AX" in line]


@pytest.mark.parametrize("act", [typing, restoring])
def test_the_page_lists_one_phones_neighbours_in_the_other_corpus(simulated, train, tmp_path, open_page, act):
    found = api.similarity(*train, tmp_path / "out", data2=simulated / "data/dev", ali2=simulated / "dev.ctm")
    first, second = (f"{simulated.name}/data/{part}" for part in ("train", "dev"))
    assert f"between {first} and {second}" in found.summary[0]
    page = open_page(tmp_path / "out/report.html", act({"neighbours-phone": f"S of {second}"}))
    table = re.search('<table id="neighbours".*?</table>', page)[0]
    assert f"nearest in {first}" in table
    nearest = [(pair.phone1, f"{pair.bound:.3f}", pair.verdict) for pair in found.pairs if pair.phone2 == "S"]
    assert re.findall("<td>(.*?)</td>" * 3, table) == nearest[:10]


def test_a_speaker_map_may_name_only_one_corpus(cli, simulated, train, tmp_path):
    (tmp_path / "map").write_text("sim00 ann\nsim01 ann\n")
    second = simulated / "data/dev", simulated / "dev.ctm"
    assert cli("similarity", "--speaker-map", tmp_path / "map", *train, *second, tmp_path / "out").code == 0


def test_a_corpus_with_no_alignment_is_aligned(cli, simulated, tmp_path, read_tsv):
    assert cli("similarity", "--lexicon", simulated / "lexicon.txt", simulated / "data/dev", tmp_path).code == 0
    assert len(read_tsv(tmp_path / "similarity.tsv")) == 18 * 17 / 2
