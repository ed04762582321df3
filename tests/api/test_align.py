"""The simulated corpus's true phone times are known, so an alignment from nothing can be scored."""

import shutil
from collections import defaultdict

import kaldiio
import numpy as np
import pytest
from small_corpus import contents, edit, save, write_corpus

from kaldi_stab import InputError, api


def read_ctm(path):
    rows = defaultdict(list)
    for utt, _, start, duration, label in map(str.split, path.read_text().splitlines()):
        rows[utt].append((float(start), float(duration), label))
    return rows


def share_within_20_ms(found, truth):
    """Of the true starts of speech phones."""
    found, truth = (
        {utt: [row[0] for row in rows if row[2] != "SIL"] for utt, rows in read_ctm(path).items()}
        for path in (found, truth)
    )
    right = sum(
        np.sum(np.abs(np.subtract(found[utt], truth[utt])) < 0.021)
        for utt in found
        if len(found[utt]) == len(truth[utt])
    )
    return right / sum(map(len, truth.values()))


@pytest.fixture(scope="module")
def aligned(simulated, tmp_path_factory):
    return api.align(
        simulated / "data/train", tmp_path_factory.mktemp("align") / "ali", lexicon=simulated / "lexicon.txt"
    )


@pytest.fixture
def dev(simulated, tmp_path):
    return shutil.copytree(simulated / "data/dev", tmp_path / "dev")


def test_a_flat_start_finds_the_true_boundaries_and_the_words(aligned, simulated):
    assert len(aligned.utts) == 960 and not aligned.unaligned and not aligned.unknown_words
    assert share_within_20_ms(aligned.folder / "phones.ctm", simulated / "train.ctm") > 0.97
    words, text = read_ctm(aligned.folder / "words.ctm"), (simulated / "data/train/text").read_text().splitlines()
    assert [" ".join([utt, *(row[2] for row in rows)]) for utt, rows in words.items()] == text


def test_the_words_of_a_textgrid_are_spelled_by_the_phones_under_them(aligned):
    words, phones = aligned.textgrids()["sim07-03"]
    for word in filter(lambda interval: interval.mark, words):
        assert "".join(p.mark for p in phones if word.minTime <= p.minTime < word.maxTime) == word.mark


def test_the_stored_model_aligns_other_speakers_with_its_own_lexicon(aligned, simulated, tmp_path):
    api.align(simulated / "data/dev", tmp_path / "out", model=aligned.folder)
    assert share_within_20_ms(tmp_path / "out/phones.ctm", simulated / "dev.ctm") > 0.97
    with np.load(tmp_path / "out/model.npz", allow_pickle=False) as arrays:
        assert arrays["format_version"] == 1


def test_the_stored_model_repeats_the_alignment_that_it_came_with(aligned, simulated, tmp_path):
    api.align(simulated / "data/train", tmp_path / "out", model=aligned.folder)
    assert (tmp_path / "out/phones.ctm").read_bytes() == (aligned.folder / "phones.ctm").read_bytes()


def test_typed_transcripts_give_the_same_times(aligned, dev, tmp_path):
    api.align(dev, tmp_path / "clean", model=aligned.folder)
    lines = (line.split(" ", 1) for line in (dev / "text").read_text().splitlines())
    typed = "".join(f"{utt}\t“{words.capitalize().replace(' ', ', ', 1)}!” —\r\n" for utt, words in lines)
    (dev / "text").write_bytes(f"\ufeff{typed}".encode())
    api.align(dev, tmp_path / "typed", model=aligned.folder)
    assert all(
        (tmp_path / "typed" / n).read_text() == (tmp_path / "clean" / n).read_text()
        for n in ("phones.ctm", "words.ctm")
    )


def test_what_cannot_be_aligned_is_named_and_unknown_words_are_noise(aligned, dev, tmp_path):
    text = dict(line.split(" ", 1) for line in (dev / "text").read_text().splitlines())
    _, rest = text["sim60-03"].split(" ", 1)
    text |= {"sim60-00": "", "sim60-01": f"{text['sim60-01']} " * 9, "sim60-03": f"=zebra {rest}"}
    text["sim60-02"] = " ".join(reversed(text["sim60-02"].split()))
    (dev / "text").write_text("".join(f"{utt} {words}\n" for utt, words in text.items()))
    found = api.align(dev, tmp_path / "out", model=aligned.folder)
    reasons = {"sim60-00": "no transcript", "sim60-01": "too short", "sim60-02": "do not fit"}
    assert found.unaligned.keys() == reasons.keys() and all(why in found.unaligned[utt] for utt, why in reasons.items())
    phones = read_ctm(tmp_path / "out/phones.ctm")
    assert phones.keys().isdisjoint(reasons) and "SPN" in [row[2] for row in phones["sim60-03"]]
    assert found.unknown_words == {"=zebra": 1} and "=zebra\t1" in (tmp_path / "out/unknown_words.tsv").read_text()
    assert (tmp_path / "out/skipped.tsv").read_text().count("sim60-") == 3


def test_letters_of_another_script_need_no_lexicon(simulated, tmp_path):
    data = shutil.copytree(simulated / "data/train", tmp_path / "data")
    lexicon = {word: phones for word, *phones in map(str.split, (simulated / "lexicon.txt").read_text().splitlines())}
    letter = dict(zip(sorted({p for phones in lexicon.values() for p in phones}), "БВГДЖЗИЙЛПФЦЧШЩЭЮЯ", strict=False))
    rows = map(str.split, (data / "text").read_text().splitlines())
    spelled = ([utt, *("".join(letter[p] for p in lexicon[word]) for word in words)] for utt, *words in rows)
    (data / "text").write_text("".join(" ".join(row) + "\n" for row in spelled))
    api.align(data, tmp_path / "out")
    assert share_within_20_ms(tmp_path / "out/phones.ctm", simulated / "train.ctm") > 0.97
    assert " б\n" in (tmp_path / "out/phones.ctm").read_text()


def test_transcripts_of_other_utterances_fail_and_write_nothing(cli, simulated, tmp_path):
    data = shutil.copytree(simulated / "data/train", tmp_path / "data")
    utts, words = zip(*(line.split(" ", 1) for line in (data / "text").read_text().splitlines(True)), strict=True)
    (data / "text").write_text("".join(f"{utt} {line}" for utt, line in zip(utts, np.roll(words, 1), strict=True)))
    ran = cli("align", "--lexicon", simulated / "lexicon.txt", data, tmp_path / "out")
    assert ran.code == 1 and "too poor to trust" in ran.err and not (tmp_path / "out").exists()


def test_three_recordings_of_many_minutes_train_their_own_aligner(corpora, tmp_path):
    source, truth = corpora / "librispeech/data/train", read_ctm(corpora / "librispeech/train.ctm")
    stored, text = (
        kaldiio.load_scp(f"{source}/feats.scp"),
        dict(line.split(" ", 1) for line in (source / "text").read_text().splitlines()),
    )
    groups = {
        speaker: utts[:30] for speaker, *utts in list(map(str.split, (source / "spk2utt").read_text().splitlines()))[:3]
    }
    save(tmp_path, {speaker: np.vstack([stored[utt] for utt in utts]) for speaker, utts in groups.items()})
    (tmp_path / "utt2spk").write_text("".join(f"{speaker} {speaker}\n" for speaker in groups))
    (tmp_path / "text").write_text(
        "".join(f"{s} {' '.join(text[utt] for utt in utts)}\n" for s, utts in groups.items())
    )
    api.align(tmp_path, tmp_path / "out", lexicon=corpora / "librispeech/lexicon.txt")
    found = read_ctm(tmp_path / "out/words.ctm")
    for speaker, utts in groups.items():
        origins = np.cumsum([0, *(len(stored[utt]) / 100 for utt in utts)])
        starts = [
            at + row[0]
            for at, utt in zip(origins, utts, strict=False)
            for row in truth[utt]
            if row[2][-2:] in ("_B", "_S")
        ]
        assert np.mean(np.abs(np.subtract([row[0] for row in found[speaker]], starts)) < 0.051) > 0.85


def test_real_speech_is_aligned_by_a_lang_directory_as_kaldi_aligns_it(corpora, tmp_path):
    found = api.align(corpora / "an4/data/train", tmp_path / "out", lang=corpora / "an4/lang")
    truth, words = read_ctm(corpora / "an4/train.ctm"), read_ctm(tmp_path / "out/words.ctm")
    misses = np.concatenate(
        [
            np.subtract([r[0] for r in words[utt]], [r[0] for r in truth[utt] if r[2][-2:] in ("_B", "_S")])
            for utt in found.utts
        ]
    )
    assert len(found.utts) > 0.98 * 948 and np.mean(np.abs(misses) < 0.031) > 0.8


def test_an_analysis_with_no_alignment_is_the_same_as_after_align(aligned, simulated, tmp_path):
    grid = {"phones": ["AH", "N"], "speakers": [5], "tokens": [10]}
    alone = api.stability(simulated / "data/train", None, tmp_path / "a", lexicon=simulated / "lexicon.txt", **grid)
    after = api.stability(simulated / "data/train", aligned.folder, tmp_path / "b", **grid)
    assert alone.cells == after.cells and any("No ALI was given" in line for line in alone.summary)


@pytest.mark.parametrize(
    ("options", "remark"), [({"lexicon": "lexicon.txt"}, "aligned 800 utterances more"), ({}, "by their letters")]
)
def test_an_alignment_of_a_subset_is_completed(simulated, tmp_path, monkeypatch, options, remark):
    monkeypatch.chdir(simulated)
    lines = (simulated / "train.ctm").read_text().splitlines(True)
    (tmp_path / "part.ctm").write_text("".join(line for line in lines if line.startswith("sim0")))
    found = api.variation("data/train", tmp_path / "part.ctm", tmp_path / "out", **options)
    assert len(found.speakers) == 60 and any(remark in line for line in found.summary)


def test_results_do_not_depend_on_the_jobs(aligned, simulated, tmp_path):
    api.align(simulated / "data/train", tmp_path / "out", lexicon=simulated / "lexicon.txt", nj=1)
    assert contents(tmp_path / "out") == contents(aligned.folder)


def rewrite_model(folder, **changes):
    with np.load(folder / "model.npz") as stored:
        arrays = {**stored, **changes}
    np.savez(folder / "model.npz", **arrays)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: rewrite_model(folder, format_version=2), "format version 2"),
        (lambda folder: rewrite_model(folder, bounds=np.arange(5)), "is damaged"),
        (lambda folder: (folder / "model.npz").write_bytes(b"PK"), "is damaged"),
        (lambda folder: (folder / "model.npz").unlink(), "does not exist"),
        (lambda folder: rewrite_model(folder, first_column=[70.0, 20.0]), "--use-energy=false"),
        (lambda folder: rewrite_model(folder, stored_dim=40), "trained on 40 features"),
    ],
)
def test_a_model_that_cannot_serve_is_refused(aligned, dev, tmp_path, damage, message):
    damage(model := shutil.copytree(aligned.folder, tmp_path / "model"))
    with pytest.raises(InputError, match=message):
        api.align(dev, tmp_path / "out", model=model)


def test_placeholders_for_transcripts_do_not_stop_a_selection(dev, tmp_path):
    edit(dev / "text", lambda text: "".join(f"{line.split()[0]} <UNK>\n" for line in text.splitlines()))
    assert len(api.select(dev, None, tmp_path / "out", budget=20).utts) == 20


def test_a_few_utterances_are_too_few_to_train_on(dev, tmp_path):
    api.subset(dev, tmp_path / "few", utt_list=["sim60-00", "sim60-01"])
    with pytest.raises(InputError, match=r"needs 200.*--model"):
        api.align(tmp_path / "few", tmp_path / "out")


def test_missing_text_and_the_wrong_lexicon_are_named(dev, tmp_path):
    with pytest.raises(InputError, match="no transcripts to align"):
        api.stability(write_corpus(tmp_path / "bare")[0], None, tmp_path / "out")
    (tmp_path / "lexicon").write_text("bonjour b o~ Z u R\n")
    with pytest.raises(InputError, match="lexicon lacks 100% of the words"):
        api.align(dev, tmp_path / "out", lexicon=tmp_path / "lexicon")
    edit(dev / "text", lambda text: "".join(f"{line.split()[0]} 12 34\n" for line in text.splitlines()))
    with pytest.raises(InputError, match="such as 12, hold digits"):
        api.align(dev, tmp_path / "out")
