import re
import unicodedata

import pytest

from kaldi_stab import InputError
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.corpus.phones import make_inventory
from kaldi_stab.formats.user_table import TableMatcher
from kaldi_stab.notes import Notes
from kaldi_stab.speakers.traits import MISSING, speaker_traits

IDS = [f"{number:04}" for number in range(1, 9)]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "utt2spk").write_text("".join(f"{speaker}-1 {speaker}\n" for speaker in IDS))
    return tmp_path


def speech_of(labels, silence=None, lang=None, phone_map=None, notes=None):
    found = make_inventory(labels, silence, lang, phone_map, notes)
    return [phone for phone, is_speech in zip(found.phones, found.is_speech, strict=True) if is_speech]


@pytest.mark.parametrize("line", ["{0:04} {1}\n", "{0}\t{1}\r\n", "{0:04},{1}\n", '"{0}";"{1}";\n', "{0}, {1}\n"])
def test_a_table_means_the_same_however_it_was_saved(data, line):
    (data / "spk2age").write_text("".join(line.format(number, 20 + number) for number in range(1, 9)))
    (data / "map").write_text("".join(line.format(number, f"p{number % 2}") for number in range(1, 9)))
    assert load_corpus(data).speaker_tables() == {"spk2age": [str(age) for age in range(21, 29)]}
    assert load_corpus(data, speaker_map=data / "map").speakers == ["p0", "p1"]


@pytest.mark.parametrize("missing", ["NA", "?", "nan", "twenty"])
def test_a_missing_age_leaves_the_others_in_ranges(data, missing):
    ages = [missing, 10, 20, 30, 40, 50, 60, 70]
    (data / "spk2age").write_text("".join(f"{speaker} {age}\n" for speaker, age in zip(IDS, ages, strict=True)))
    (trait,) = speaker_traits(load_corpus(data, notes=(notes := Notes())))
    assert trait.levels == ("10 to 20", "30 to 40", "50", "60 to 70", MISSING)
    assert notes.lines() == [f"Speakers with no usable value in {data}/spk2age: 1 (first: 0001)."]


def test_numbers_with_a_further_column_are_not_silently_categories(tmp_path):
    (tmp_path / "utt2spk").write_text("".join(f"s{age}-1 s{age}\n" for age in range(20, 32)))
    (tmp_path / "spk2age").write_text("".join(f"s{age},{age},f\n" for age in range(20, 32)))
    load_corpus(tmp_path, notes=(notes := Notes())).speaker_tables()
    assert notes.lines()[0].endswith("each taken as a category: 12 (first: 20 f).")


def test_na_can_be_a_category(data):
    (data / "spk2region").write_text("0001 NA\n0002 EU\n")
    assert load_corpus(data).speaker_tables()["spk2region"][:3] == ["NA", "EU", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0001 ann f\n0002 ann m\n", "map:1: .* wrong number of columns"),
        ("0001 ann\nx2 ann\nx3 bob\n", "2 of its 3 entries match no speaker.*x2.*0002"),
        ("ann 0001\nbob 0002\n", "2 of its 2 entries match no speaker"),
        ("\n", "map is empty"),
        ("0001 ann\n0002 Ann\n", "the persons Ann and ann"),
        ("1 ann\n01 bob\n", "has 01 and 1, but the corpus has 0001"),
    ],
)
def test_a_speaker_map_that_does_not_fit_is_refused(data, text, message):
    (data / "map").write_text(text)
    with pytest.raises(InputError, match=message):
        load_corpus(data, speaker_map=data / "map")


def test_a_map_of_a_larger_corpus_serves_and_its_other_lines_are_counted(data):
    (data / "map").write_text("".join(f"{number:04} p{number % 3}\n" for number in range(1, 101)))
    assert len(load_corpus(data, speaker_map=data / "map", notes=(notes := Notes())).speakers) == 3
    assert notes.lines() == [f"Entries of {data}/map that match no speaker, ignored: 92 (first: 0009)."]


def test_silence_phones_match_in_any_case_unless_they_are_one_letter():
    notes = Notes()
    assert speech_of(["SIL", "SPN_S", "s_B", "a_E"], ["sil", "spn", "nsn", "S"], notes=notes) == ["a", "s"]
    assert notes.lines() == ["Entries of --silence-phones that match no phone, ignored: 2 (first: nsn)."]
    with pytest.raises(InputError, match="--silence-phones: 1 of its 1 entries"):
        speech_of(["SIL", "a"], ["pause"])


def test_another_aligners_silence_is_silent_unless_the_lang_calls_it_speech(tmp_path):
    (tmp_path / "phones").mkdir()
    (tmp_path / "phones/silence.txt").write_text("hush\nhush_B\n")
    (tmp_path / "phones/nonsilence.txt").write_text("a_B\nsp_B\n")
    assert speech_of(["hush", "SPN", "sp", "a"], lang=tmp_path) == ["a", "sp"]


@pytest.mark.parametrize(
    ("labels", "speech", "note"),
    [
        (["a_B", "a_E", "b_I", "a", "SIL"], ["a", "b"], "lack the others' word position.*: 1 .first: a"),
        (["a", "b", "c", "a_B"], ["a", "a_B", "b", "c"], "end like a word position.*: 1 .first: a_B"),
        (["ã", unicodedata.normalize("NFD", "ã"), "b"], ["b", "ã"], "two Unicode forms.*: 1 .first: ã"),
    ],
)
def test_a_label_unlike_the_others_is_named(labels, speech, note):
    assert speech_of(labels, notes=(notes := Notes())) == speech
    assert re.search(note, *notes.lines())


def test_phone_map_lines_that_match_nothing_are_counted_or_refused(tmp_path):
    path, labels = tmp_path / "map", ["AH0", "AH1", "ã", "B"]
    path.write_text(unicodedata.normalize("NFD", "AH0 AH\nã AH\nah1 AH\n"))
    assert speech_of(labels, phone_map=path, notes=(notes := Notes())) == ["AH", "AH1", "B"]
    assert notes.lines() == [f"Entries of {path} that match no phone, ignored: 1 (first: ah1)."]
    path.write_text("AH0 AH\nah1 AH\nb P\n")
    with pytest.raises(InputError, match="2 of its 3 entries match no phone"):
        speech_of(labels, phone_map=path)


def test_a_map_of_one_corpus_serves_two_that_share_a_matcher(data):
    (data / "other").mkdir()
    (data / "other/utt2spk").write_text("x-1 x\ny-1 y\n")
    (data / "map").write_text("0001 ann\n0002 ann\n")
    matcher = TableMatcher()
    first, second = (load_corpus(path, speaker_map=data / "map", matcher=matcher) for path in (data, data / "other"))
    matcher.check(notes := Notes())
    assert (len(first.speakers), second.speakers, notes.lines()) == (7, ["x", "y"], [])
    with pytest.raises(InputError, match="match no speaker"):
        load_corpus(data / "other", speaker_map=data / "map")
