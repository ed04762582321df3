import base64
import csv
import io
import shutil
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile
from audit.voiced_corpus import RATE, utterance
from small_corpus import contents, edit, save, shell, write_corpus

from kaldi_stab import api
from kaldi_stab.audit import hearing
from kaldi_stab.formats.kaldi.table import read_table, write_table

FAULTS = {
    "sim01-00": "the transcript ",
    "sim02-00": "lacks some of the speech",
    "sim03-00": "the word {word} at",
    "sim04-00": "cannot be aligned",
    "sim05-00": "no transcript",
    "sim06-00": "no speech",
    "sim07-moved": "the voice is that of speaker sim08",
    "sim00-copy": "second copy of the recording sim09-00",
}


def rows_of(path):
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


@pytest.fixture(scope="module")
def spoilt(simulated, tmp_path_factory):
    """The simulated corpus with FAULTS, a speaker under two ids, an unknown word and a wrong pronunciation."""
    folder, source = tmp_path_factory.mktemp("spoilt"), simulated / "data/train"
    matrices, text = dict(kaldiio.load_scp_sequential(str(source / "feats.scp"))), read_table(source / "text")
    lexicon = read_table(simulated / "lexicon.txt")
    counts = {word: " ".join(text.values()).split().count(word) for word in lexicon}
    wrong, unknown, misspelt = [word for word in lexicon if 5 <= counts[word] <= 7 and len(word) > 7][:3]
    words = {utt: text[utt].split() for utt in FAULTS if utt in text}
    text["sim01-00"] = next(own for own in text.values() if len(own.split()) == len(words["sim01-00"]))
    text["sim02-00"] = " ".join(words["sim02-00"][: len(words["sim02-00"]) // 2])
    text["sim03-00"] = " ".join([words["sim03-00"][0], wrong, *words["sim03-00"][2:]])
    text["sim04-00"] = " ".join(words["sim04-00"] * 10)
    text["sim05-00"] = ""
    matrices["sim06-00"] = 0 * matrices["sim06-00"]
    for table in text, matrices:
        table["sim07-moved"], table["sim00-copy"] = table.pop("sim08-00"), table["sim09-00"]
        table |= {f"twin-{take}": table.pop(f"sim10-{take:02}") for take in range(8)}
    (data := folder / "data").mkdir()
    save(data, dict(sorted(matrices.items())))
    write_table(data / "text", text)
    write_table(data / "utt2spk", {utt: utt.split("-")[0] for utt in text})
    shutil.copy(source / "spk2gender", data)
    edit(data / "spk2gender", lambda table: table + "twin m\n")
    del lexicon[unknown]
    write_table(folder / "lexicon.txt", lexicon | {misspelt: "SH UW SH UW SH UW"})
    return folder, api.audit(data, None, folder / "out", lexicon=folder / "lexicon.txt"), wrong, unknown, misspelt


def test_each_fault_is_flagged_with_its_reason_and_little_else(spoilt):
    folder, found, wrong, _, misspelt = spoilt
    for utt, reason in FAULTS.items():
        assert reason.format(word=wrong) in found.reasons.get(utt, ""), (utt, found.reasons)
    text = read_table(folder / "data/text", allow_empty=True)
    assert len([utt for utt in found.exclude if utt not in FAULTS and misspelt not in text[utt]]) <= 5
    rows = rows_of(folder / "out/utterances.tsv")
    assert list(rows[0]) == ["utterance", "score", "flagged", "reason"] and len(rows) == len(text)
    assert [row["utterance"] for row in rows if row["flagged"] == "yes"] == found.exclude
    assert (folder / "out/exclude.txt").read_text().split() == found.exclude
    assert all((row["flagged"] == "yes") == bool(row["reason"]) == (float(row["score"]) >= 5) for row in rows)


def test_speakers_the_lexicon_and_the_make_up_are_reported(spoilt):
    folder, found, _, unknown, misspelt = spoilt
    assert found.same_persons == [("sim10", "twin")]
    assert found.misfit_words == [misspelt] and list(found.unknown_words) == [unknown]
    groups = rows_of(folder / "out/groups.tsv")
    assert sum(float(row["speech_percent"]) for row in groups) == pytest.approx(100, abs=0.02)
    assert sum(int(row["flagged"]) for row in groups) == len(found.exclude)


def test_the_page_lists_the_flagged_and_filters_them(spoilt, open_page):
    folder, found, *_ = spoilt

    def listed(script):
        page = open_page(folder / "out/report.html", script)
        return page.partition('id="audit-rows"')[2].partition("</tbody>")[0]

    assert listed("").count("<tr>") == len(found.exclude)
    # As after Back: the value changes with no event, and then the page is shown.
    copies = listed("document.getElementById('audit-kind').value = 'second copy'; setTimeout = (later) => later()")
    assert copies.count("<tr>") == 1 and "sim00-copy" in copies
    by_id = listed("setTimeout = () => {}; document.querySelector('.table button').click()")
    assert [row.partition("<")[0] for row in by_id.split("<tr><td>")[1:]] == sorted(found.exclude)


def test_an_alignment_stands_in_for_a_lexicon_and_what_it_lacks_is_flagged(simulated, tmp_path, monkeypatch):
    monkeypatch.setattr(hearing, "_SAMPLE_SECONDS", 350)  # so that the rest is judged by jobs
    data, ali = simulated / "data/dev", shutil.copy(simulated / "dev.ctm", tmp_path / "ali.ctm")
    edit(ali, lambda text: "".join(line for line in text.splitlines(True) if not line.startswith("sim61-03 ")))
    found = api.audit(data, ali, tmp_path / "one", nj=1)
    assert "missing from the alignment" in found.reasons["sim61-03"] and len(found.exclude) <= 3
    api.audit(data, ali, tmp_path / "two", nj=2, cmd=str(Path(__file__).parents[1] / "jobs/queue_script.sh"))
    assert list((tmp_path / "two/log").glob("*checking_transcripts*"))
    assert contents(tmp_path / "one")["utterances.tsv"] == contents(tmp_path / "two")["utterances.tsv"]


def test_transcripts_that_belong_to_other_audio_are_said_to_be_so(simulated, tmp_path):
    data = shutil.copytree(simulated / "data/train", tmp_path / "data")
    text = read_table(data / "text")
    write_table(data / "text", dict(zip(text, np.roll(list(text.values()), 1), strict=True)))
    found = api.audit(data, None, tmp_path / "out", lexicon=simulated / "lexicon.txt")
    assert "as a whole do not fit" in found.summary[0] and "in the audio of" in found.summary[1]


def test_audio_alone_is_checked_and_the_worst_can_be_played(tmp_path, open_page):
    audio = {f"s{s}-{take}": utterance(take, s, take) for s in range(3) for take in range(10)}
    audio["s1-<b>"] = audio.pop("s1-3").clip(-500, 500)
    (data := tmp_path / "data").mkdir()
    for number, samples in enumerate(audio.values()):
        soundfile.write(tmp_path / f"{number}.wav", samples.astype(np.int16), RATE)
    write_table(data / "wav.scp", {utt: tmp_path / f"{number}.wav" for number, utt in enumerate(audio)})
    write_table(data / "utt2spk", {utt: utt[:2] for utt in audio})
    found = api.audit(data, None, tmp_path / "out")
    assert found.exclude == ["s1-<b>"] and "of its samples" in found.reasons["s1-<b>"]
    assert any("no transcripts" in line for line in found.summary)
    page = open_page(tmp_path / "out/report.html")
    played, rate = soundfile.read(
        io.BytesIO(base64.b64decode(page.partition('src="data:audio/wav;base64,')[2].split('"')[0])), dtype="int16"
    )
    assert rate == RATE and np.array_equal(played, audio["s1-<b>"].astype(np.int16))
    assert "<td>s1-&lt;b&gt;</td>" in page


@pytest.mark.parametrize(("speakers", "takes", "frames"), [(1, 1, 60), (2, 2, 2), (3, 4, 60)])
def test_a_tiny_corpus_gets_a_report(cli, tmp_path, speakers, takes, frames):
    data, _, matrices = write_corpus(tmp_path, speakers, takes, frames)
    if frames > 10:
        write_table(data / "text", dict.fromkeys(matrices, "ab ac"))
    ran = cli("audit", data, tmp_path / "out")
    assert ran.code == 0 and len(rows_of(tmp_path / "out/utterances.tsv")) == len(matrices), ran.err


def test_the_local_script_audits_a_real_corpus(recipe, corpora):
    api.install_scripts("local")
    shell(f"local/audit_data.sh --nj 1 {corpora}/an4/data/dev {corpora}/an4/lang exp/audit")
    rows = rows_of(recipe / "exp/audit/utterances.tsv")
    assert len(rows) == len(read_table(corpora / "an4/data/dev/text")) and rows[3]["flagged"] == "no"
