import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kaldi_stab.corpus.spelling import Speller, letters
from kaldi_stab.formats.lexicon import Pronunciation

LISTED = ["IT'S", "'EM", "EM", "WELL", "KNOWN", "MR.", "US", "us", "CAFÉ", "[NOISE]", "X-RAY"]
LEXICON = {word: [Pronunciation((word,))] for word in LISTED}


def spelled(line, lexicon=LEXICON):
    """An unknown word is marked with a star."""
    words = [word for typed in line.split() for word in Speller(lexicon).words(typed)]
    return " ".join(word.spelling + "*" * (not word.pronunciations) for word in words)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("“It’s well-known,” — Mr. X-ray!", "IT'S WELL KNOWN MR. X-RAY"),
        ("'em, 'well' US us", "'EM WELL US us"),
        (unicodedata.normalize("NFD", "¿Café?"), "CAFÉ"),
        ("[noise], <unk> zebra-crossing. well-fed", "[NOISE] <unk>* zebra-crossing* WELL fed*"),
        ("well…known \u200ewell 42%", "WELL KNOWN WELL 42%*"),
    ],
)
def test_typed_text_finds_the_lexicons_words(typed, words):
    assert spelled(typed) == words


@pytest.mark.parametrize(
    ("word", "phones"),
    [("Don't", "d o n t"), ("Ωá", "ω á"), ("हिन्दी", "ह ि न् द ी"), ("한", "ᄒ ᅡ ᆫ"), ("ﬁn", "f i n"), ("B2", "")],
)
def test_letters_of_any_script(word, phones):
    assert " ".join(letters(word)) == phones


def test_punctuation_parts_words_in_a_script_without_spaces():
    assert spelled("你好，世界。 [laughs] 1999", None) == "你好 世界 [laughs]* 1999*"


@given(st.text(min_size=1))
def test_any_text_gives_labels_that_a_ctm_can_hold(line):
    words = [word for typed in line.split() for word in Speller().words(typed)]
    labels = [word.spelling for word in words] + [
        p for word in words for way in word.pronunciations for p in way.phones
    ]
    assert all(label.split() == [label] for label in labels)


def test_sentence_marks_are_no_words():
    assert [word.spelling for typed in ["<s>", "yes", "<unk>", "</s>"] for word in Speller().words(typed)] == [
        "yes",
        "<unk>",
    ]


def test_an_unknown_word_has_one_spelling_however_its_accents_are_stored():
    assert [word.spelling for word in Speller({}).words("Sa\u0308bu-Toc\u0327")] == ["S\u00e4bu-To\u00e7"]
