import pytest
from hypothesis import given
from hypothesis import strategies as st

from kaldi_stab.errors import InputError
from kaldi_stab.formats.lexicon import read_lang_lexicon, read_lexicon


def read(tmp_path, text):
    (tmp_path / "lexicon").write_bytes(text.encode())
    return {
        word: [(" ".join(phones), p) for phones, p in ways] for word, ways in read_lexicon(tmp_path / "lexicon").items()
    }


def test_mfas_numbers_are_not_phones_and_need_not_be_on_every_line(tmp_path):
    text = "the\t0.99\t0.1\t1.5\t0.8\td̪ ə\nthe\t0.2\tð i\na\tə\nan\t1\t0.1\t1\t1\tæ n\n"
    assert read(tmp_path, text) == {"the": [("d̪ ə", 0.99), ("ð i", 0.2)], "a": [("ə", 1)], "an": [("æ n", 1)]}


def test_whole_numbers_in_mfas_columns_are_not_phones_though_sampas_digits_are(tmp_path):
    text = "an 1 0 2 1 a n\nof 0.5 0.1 2 0.9 O f\neux 0.5 2\noeuf 0.5 9 f\nneuf n 9 f\n"
    assert read(tmp_path, text.replace("eux 0.5 2\n", "")).get("an") == [("a n", 1)]
    found = read(tmp_path, text)
    assert [found[word] for word in ("of", "eux", "oeuf")] == [[("O f", 0.5)], [("2", 0.5)], [("9 f", 0.5)]]


def test_htks_output_symbols_are_not_phones(tmp_path):
    text = "ONE [1] 0.5 w ah n\nSENT-END [] sil\n[noise] [noise]\n"
    assert read(tmp_path, text) == {"ONE": [("w ah n", 0.5)], "SENT-END": [("sil", 1)], "[noise]": [("[noise]", 1)]}


def test_sampas_digits_are_phones(tmp_path):
    assert read(tmp_path, "oeuf 9 f\nyr 1 r\nty t 1\n") == {
        "oeuf": [("9 f", 1)],
        "yr": [("1 r", 1)],
        "ty": [("t 1", 1)],
    }


def test_cmudicts_variants_and_comments(tmp_path):
    text = ";;; about\nREAD  R EH1 D\nREAD(2)  R IY1 D # verb\nREAD(3) R EH1 D\n"
    assert read(tmp_path, text) == {"READ": [("R EH1 D", 1), ("R IY1 D", 1)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a a\nb 0.5\n", "lexicon:2: b has no phones"),
        ("a 2.5 a\n", "from 0 to 1"),
        ("a\ta\nb\tb\nc d\tc\n", "3: the word c d holds"),
        ("cat\t/kæt/\n", "lexicon:1: cat has its phones in slashes"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@given(
    entries=st.dictionaries(
        st.text("abé'", min_size=1), st.lists(st.sampled_from(["a", "9", "@", "tʃ"]), min_size=1), min_size=1
    ),
    numbers=st.sampled_from([[], ["1"], ["1.0"], ["1.0", "0.2", "1.31", "1e-2"]]),
    space=st.sampled_from([" ", "\t", "  "]),
    ending=st.sampled_from(["\n", "\r\n", " \n\n"]),
)
def test_any_layout_gives_the_same_phones(tmp_path_factory, entries, numbers, space, ending):
    text = "\ufeff" + "".join(space.join([word, *numbers, *phones]) + ending for word, phones in entries.items())
    assert read(tmp_path_factory.mktemp("lexicon"), text) == {
        word: [(" ".join(phones), 1)] for word, phones in entries.items()
    }


def test_a_lang_directory_holds_the_lexicon_that_it_was_made_from(corpora):
    from_lang, plain = read_lang_lexicon(corpora / "an4/lang"), read_lexicon(corpora / "an4/lexicon.txt")
    assert len(plain) > 90 and all(set(from_lang[word]) == set(plain[word]) for word in plain)
