import csv
import io
import json

import pytest
from alignment_files import write
from hypothesis import given
from hypothesis import strategies as st
from importers.audio_files import assert_equals_kaldi, audio, validate

from kaldi_stab import InputError
from kaldi_stab.api import import_audio, subset
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.formats.manifest import read_manifest

# A header, then the rows of c.wav by speaker 2, and of b.wav and a.wav by speaker 1.
MANIFESTS = {
    ("train.json", "manifest.jsonl"): [
        "",
        '{"audio_filepath": "clips/c.wav", "duration": 0.2, "text": "\\u00e9", "speaker": 2}\n',
        '{"speaker":1,"text":"\\"Hi, you","duration":0.20,"audio_filepath":"clips/b.wav"}\r\n',
        '{"audio_filepath": "clips/a.wav", "duration": 0.2, "text": "two\\nlines", "speaker": 1.0, "more": [1]}',
    ],
    ("export.jsonl", "manifest.jsonl"): [
        "",
        '{"audio": {"path": "clips/c.wav"}, "sentence": "é", "speaker_id": "2"}\n',
        '{"audio": {"path": "clips/b.wav"}, "sentence": "\\"Hi, you", "speaker_id": "1"}\n',
        '{"audio": {"path": "clips/a.wav"}, "sentence": "two\u2028lines", "speaker_id": "1"}\n',
    ],
    ("metadata.csv", "manifest.csv"): [
        "\ufefffile_name,Transcription,Speaker ID\r\n",
        "clips/c.wav,é,2\r\n",
        'clips\\b.wav,"""Hi, you",1\r\n',
        '"clips/a.wav","two\r\nlines",1',
    ],
    ("validated.tsv", "manifest.tsv"): [
        "client_id\tpath\tsentence\tage\n",
        "2\tc.wav\té\t\n",
        '1\tb.wav\t"Hi, you\t\n',
        "1\ta.wav\ttwo  lines\n",
    ],
}


@pytest.fixture
def corpus(tmp_path):
    for stem in "abc":
        audio(tmp_path / f"corpus/clips/{stem}.wav", 0.2)
    return tmp_path / "corpus"


@pytest.mark.parametrize(("name", "stored"), MANIFESTS)
def test_subsets_and_their_subsets_hold_the_chosen_rows_byte_for_byte(corpus, tmp_path, name, stored):
    header, c, b, a = (line.encode() for line in MANIFESTS[name, stored])
    import_audio(write(corpus / name, header + c + b + a), tmp_path / "data")
    assert read_table(tmp_path / "data/text") == {"a": "two lines", "b": '"Hi, you', "c": "é"}
    assert read_table(tmp_path / "data/utt2spk") == {"a": "1", "b": "1", "c": "2"}
    assert not (tmp_path / "data/segments").exists()
    (corpus / name).unlink()
    subset(tmp_path / "data", tmp_path / "part", utt_list=["a", "c"])
    assert (tmp_path / "part" / stored).read_bytes() == header + c + a
    import_audio(tmp_path / "part", tmp_path / "remade")
    subset(tmp_path / "remade", tmp_path / "less", utt_list=["a"])
    assert (tmp_path / "less" / stored).read_bytes() == header + a


def test_an_edited_manifest_is_refused_and_a_reordered_one_is_not(corpus, tmp_path):
    import_audio(write(corpus / "m.csv", "path,text\na.wav,x\nb.wav,y\n"), tmp_path / "data")
    write(tmp_path / "data/manifest.csv", "path,text\nb.wav,Y\na.wav,x\n")
    subset(tmp_path / "data", tmp_path / "part", utt_list=["a"])
    assert (tmp_path / "part/manifest.csv").read_text() == "path,text\na.wav,x\n"
    with pytest.raises(InputError, match="no longer has the row of b"):
        subset(tmp_path / "data", tmp_path / "other", utt_list=["b"])


@pytest.mark.parametrize(("gender", "table"), [("female_feminine", "spk2gender"), ("", "spk2stated_gender")])
def test_common_voice_gives_speaker_tables_that_kaldi_accepts(kaldi, kaldi_root, tmp_path, gender, table):
    for stem, rate in (("a", 32000), ("b", 48000), ("c", 44100)):
        audio(tmp_path / f"en/clips/{stem}.mp3", 0.3, rate)
    write(tmp_path / "en/clips/empty.mp3", b"")
    lines = [
        "client_id\tpath\tsentence\tage\tgender\taccents",
        "y\ta.mp3\tOne.\t\t\t",
        "y\tb.mp3\tTwo.\ttwenties\tmale\tUnited States English",
        f"x\tc.mp3\tThree.\t\t{gender}\t",
        "z\tgone.mp3\tFour.\t\t\t",
        "z\tempty.mp3\tFive.\t\tmale\t",
    ]
    write(tmp_path / "en/validated.tsv", "\n".join(lines))
    summary = "\n".join(import_audio(tmp_path / "en", data := tmp_path / "data").summary)
    assert "does not exist, skipped: 1 (first: gone.mp3 on line 5)" in summary and "decoded, skipped: 1" in summary
    assert read_table(data / table) == ({"x": "f", "y": "m"} if gender else {"y": "m"})
    assert read_table(data / "spk2age") == {"y": "twenties"}
    assert read_table(data / "spk2accent") == {"y": "United_States_English"}
    assert (data / "manifest.tsv").read_text().splitlines() == lines[:4]
    validate(kaldi_root, data)


def test_nemos_offsets_and_durations_become_segments(kaldi, kaldi_root, tmp_path):
    long = str(audio(tmp_path / "long.wav", 3))
    spans = [{"duration": 1}, {"offset": 1.125, "duration": 0.5}, {"offset": 1.125, "duration": 1}, {"offset": 2}]
    rows = [json.dumps({"audio_filepath": long, "text": "a", "speaker": "s", **span}) for span in spans]
    import_audio(write(tmp_path / "m.json", "\n".join(rows)), data := tmp_path / "data")
    times = ["0.00 1.00", "1.125 1.625", "1.125 2.125", "2.00 3.00"]
    assert list(read_table(data / "segments").values()) == [f"long {span}" for span in times]
    validate(kaldi_root, data)
    assert_equals_kaldi(data)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "id,words\n1,x\n", "names no audio: it has id, words"),
        ("m.csv", "path,text\ngone.wav,x\n", "names gone.wav, and neither"),
        ("m.csv", "path,text\na.wav,well, yes\n", "m.csv:2: 3 fields"),
        ("m.csv", 'path,text\na.wav,"open\nb.wav,x\n', "m.csv:2: .*Close each quotation mark"),
        ("m.csv", "path,text\na.wav,x\na.wav,y\n", "m.csv:3: a.wav is also on line 2"),
        ("m.csv", "path,speaker\na.wav,x\nb.wav,\n", "m.csv:3: the row names no speaker"),
        ("m.csv", "path,offset\na.wav,0:01\n", "m.csv:2: the offset is '0:01'"),
        ("m.csv", b"path,text\na.wav,\xe9\n", "m.csv:2: not UTF-8"),
        ("m.json", '[{"path": "a.wav"}]', "m.json:1: not a JSON object"),
        ("m.jsonl.gz", "", "lhotse kaldi export"),
    ],
)
def test_a_bad_manifest_is_named_with_its_line(corpus, tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        import_audio(write(corpus / name, text), tmp_path / "data")
    assert not (tmp_path / "data").exists()


@given(st.lists(st.text('ab,;"é\n\r\t', max_size=6), min_size=1, max_size=5), st.sampled_from(",;"))
def test_csv_rows_keep_their_values_and_their_bytes(tmp_path_factory, texts, delimiter):
    csv.writer(stream := io.StringIO(), delimiter=delimiter).writerows([("path", "text"), *enumerate(texts)])
    manifest = read_manifest(path := write(tmp_path_factory.getbasetemp() / "m.csv", stream.getvalue()))
    assert [row.fields["text"] for row in manifest.rows] == texts
    assert manifest.header + b"".join(row.data for row in manifest.rows) == path.read_bytes()
