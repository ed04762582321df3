import pytest

from kaldi_stab.corpus.prompts import count_prompt_phones
from kaldi_stab.errors import InputError


def count(tmp_path, lexicon, prompts):
    (tmp_path / "lexicon").write_bytes(lexicon.encode())
    (tmp_path / "prompts").write_bytes(prompts.encode())
    return count_prompt_phones(tmp_path / "lexicon", tmp_path / "prompts")


@pytest.mark.parametrize(
    "lexicon", ["IT'S I t s\nSO s o\nSO z o\n", "\ufeffIT'S\t1.0 I t s\r\n\r\nSO 1 s o\r\nSO 0.2 z o"]
)
def test_printed_prompts_are_counted_by_first_pronunciation(tmp_path, lexicon):
    assert count(tmp_path, lexicon, "“It’s so,” — so.\nzebra\n") == ({"I": 1, "t": 1, "s": 3, "o": 2}, {"zebra": 1})


def test_a_digit_can_be_a_phone(tmp_path):
    assert count(tmp_path, "y 1\nda d a\n", "y da")[0] == {"1": 1, "d": 1, "a": 1}


@pytest.mark.parametrize(
    ("lexicon", "prompts", "message"),
    [("a a\n", "un deux a", "lacks most"), ("a a\n", "\n", "is empty"), ("a\nb\n", "a", "has no phones")],
)
def test_files_that_do_not_fit_are_refused(tmp_path, lexicon, prompts, message):
    with pytest.raises(InputError, match=message):
        count(tmp_path, lexicon, prompts)
