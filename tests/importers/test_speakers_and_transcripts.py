import pytest
from alignment_files import write
from importers.audio_files import audio

from kaldi_stab import InputError
from kaldi_stab.api import import_audio
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.importers.speaker_names import infer_speakers

LAYOUTS = {
    "MFA": {"ann/a": "ann", "ann/b": "ann", "bob/a": "bob"},
    "one speaker": {"ann/a": "ann", "ann/b": "ann"},
    "LibriSpeech": {"19/198/19-198-0001": "19", "19/227/19-227-0001": "19", "26/495/26-495-0001": "26"},
    "its parts": {"LibriSpeech/dev-clean/19/198/19-198-01": "19", "LibriSpeech/test-other/26/495/26-495-01": "26"},
    "one of its readers": {"19/198/19-198-0001": "19", "19/227/19-227-0001": "19"},
    "one reader's folder": {"198/19-198-0001": "19", "227/19-227-0001": "19"},
    "speakers in names": {"cat/cat_spk1": "spk1", "dog/dog_spk1": "spk1", "dog/dog_spk2": "spk2"},
    "numbered chapters": {"19/198/a": "19", "19/227/a": "19", "26/495/a": "26"},
    "named chapters": {"ann/emma/ann_1": "ann", "ann/dune/ann_2": "ann", "bob/odyssey/bob_1": "bob"},
    "chapters in names": {"ann/chapter1/chapter1_1": "ann", "ann/chapter2/chapter2_1": "ann", "bob/ch3/ch3_1": "bob"},
    "sessions": {"ann/1/a": "ann", "ann/2/a": "ann", "bob/1/a": "bob"},
    "sessions outside": {"day1/ann/a": "ann", "day2/ann/a": "ann", "day1/bob/a": "bob"},
    "VoxCeleb": {"id10001/1zcI/00001": "id10001", "id10001/7gWz/00001": "id10001", "id10002/x/00001": "id10002"},
    "TIMIT": {"TRAIN/DR1/FCJF0/SA1": "FCJF0", "TRAIN/DR1/MCPM0/SA1": "MCPM0", "TEST/DR2/MABW0/SA1": "MABW0"},
    "AN4": {"an4_clstk/fash/an251-fash-b": "fash", "an4_clstk/mkem/an1-mkem-b": "mkem", "an4test/fv/an4-fv-b": "fv"},
    "ARCTIC": {"cmu_us_bdl/wav/arctic_a0001": "cmu_us_bdl", "cmu_us_slt/wav/arctic_a0001": "cmu_us_slt"},
    "Speech Commands": {"bed/0a7c_nohash_0": "0a7c", "cat/0a7c_nohash_1": "0a7c", "cat/ff21_nohash_0": "ff21"},
    "words": {"yes/ann_1": "ann", "no/ann_1": "ann", "no/bob_1": "bob"},
    "words of each speaker": {"ann/yes/1": "ann", "ann/no/1": "ann", "bob/no/1": "bob"},
    "words alone": {"yes/1": "yes-1", "no/1": "no-1"},
    "no speakers": {"train/a": "a", "train/b": "b", "test/c": "c"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_speakers_are_found_in_the_usual_layouts(layout):
    paths = LAYOUTS[layout]
    assert infer_speakers([f"{path}.wav" for path in paths], [""] * len(paths))[0] == list(paths.values())


def test_transcripts_show_that_folders_are_named_for_words_of_any_language():
    files = ["hund/ida_1.wav", "katze/ida_1.wav", "katze/uwe_1.wav"]
    assert infer_speakers(files, ["Hund.", "Katze", "Katze"])[0] == ["ida", "ida", "uwe"]


def test_where_two_folders_could_be_the_speaker_the_user_must_say(tmp_path):
    for path in ("ann/emma/1", "ann/dune/1", "bob/odyssey/1"):
        audio(tmp_path / f"corpus/{path}.wav", 0.1)
    with pytest.raises(InputError, match="--speaker-folder 2 for ann or 1 for dune"):
        import_audio(tmp_path / "corpus", tmp_path / "data")
    import_audio(tmp_path / "corpus", tmp_path / "data", speaker_folder=2)
    assert list(read_table(tmp_path / "data/spk2utt")) == ["ann", "bob"]


def test_the_command_reads_librispeech_and_shows_the_speakers_that_it_inferred(cli, tmp_path):
    for speaker, chapter in (("19", "198"), ("19", "227"), ("26", "495")):
        folder = audio(tmp_path / f"corpus/{speaker}/{chapter}/{speaker}-{chapter}-0000.flac", 0.1).parent
        write(folder / f"{speaker}-{chapter}.trans.txt", f"{speaker}-{chapter}-0000 CHAPTER {chapter}\n")
    ran = cli("import-audio", tmp_path / "corpus", tmp_path / "data")
    assert "such as 19 (19/198/19-198-0000.flac), 26 (26/495/26-495-0000.flac)" in ran.out
    assert read_table(tmp_path / "data/text")["19-227-0000"] == "CHAPTER 227"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.lab", "Hello, \0 world!\n", "Hello, world!"),
        ("a.TXT", "\ufeffдва\r\nслова\u00a0тут\r\n", "два слова тут"),
        ("a.txt", "0 46797 She had your dark suit.\n", "She had your dark suit."),
        ("a.txt", "10 20 30\n", "10 20 30"),
        ("a.normalized.txt", "One.", "One."),
        ("a.lab", "0 100000 sil\n100000 900000 a\n", ""),
        ("a.lab", "separator ;\n#\n0.05 125 pau\n", ""),
    ],
)
def test_a_transcript_beside_the_audio_becomes_text_unless_it_is_timed_labels(tmp_path, name, content, words):
    for stem in "ab":
        audio(tmp_path / f"corpus/{stem}.wav", 0.1)
    write(tmp_path / "corpus/b.lab", "bee")
    write(tmp_path / "corpus" / name, content)
    summary = "\n".join(import_audio(tmp_path / "corpus", tmp_path / "data").summary)
    assert read_table(tmp_path / "data/text", allow_empty=True) == {"a": words, "b": "bee"}
    assert ("no transcript, whose text is empty: 1 (first: a.wav)" in summary) == (not words)


def test_options_name_the_transcripts_and_speakers_of_a_flat_folder(cli, tmp_path):
    for stem in ("ann_1", "martial_1"):
        audio(tmp_path / f"corpus/{stem}.wav", 0.1)
        write(tmp_path / f"corpus/{stem}.mb.cleaned", "wó")
        write(tmp_path / f"corpus/{stem}.fr.cleaned", "il")
    options = ["--transcript-suffix", ".mb.cleaned", "--speaker-regex", "^([^_]+)_"]
    assert cli("import-audio", *options, tmp_path / "corpus", tmp_path / "data").code == 0
    assert read_table(tmp_path / "data/utt2spk") == {"ann_1": "ann", "martial_1": "martial"}
    assert set(read_table(tmp_path / "data/text").values()) == {"wó"}


def test_a_table_of_speakers_may_be_csv_and_has_two_columns(tmp_path):
    corpus = audio(tmp_path / "corpus/a.wav", 0.1).parent
    table = write(tmp_path / "table", "file,speaker\na.wav,Ann Lee\n")
    summary = import_audio(corpus, tmp_path / "data", utt2spk=table).summary
    assert "match no file, ignored: 1 (first: file)" in summary[-1]
    assert list(read_table(tmp_path / "data/spk2utt")) == ["Ann_Lee"]
    with pytest.raises(InputError, match="wrong number of columns"):
        import_audio(corpus, tmp_path / "other", utt2spk=write(table, "a ann 1.5\n"))
