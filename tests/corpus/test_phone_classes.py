import pytest

from kaldi_stab.corpus.phone_classes import phone_classes
from kaldi_stab.errors import InputError

CLASSES = (
    "vowels,vowels,nasals,liquids,voiced plosives,unvoiced plosives,voiced fricatives,unvoiced fricatives,affricates"
)


@pytest.mark.parametrize(
    "phones",
    ["AH0 IY1 NG R D T ZH SH CH", "ax-h ix eng el dx q hv sh jh", "ə̃ aɪ ŋ ɹ ɡ tʰ ʒ ç t͡ʃ", "@ i: N r\\ g t_h Z S t_S"],
    ids=["arpabet", "timit", "ipa", "sampa"],
)
def test_each_built_in_set_is_detected(phones):
    assert list(phone_classes(phones.split()).values()) == CLASSES.split(",")


def test_sampa_keeps_letter_case():
    assert phone_classes(["d", "D"], "sampa") == {"d": "voiced plosives", "D": "voiced fricatives"}


@pytest.mark.parametrize("phones", ["p1 p2 p3 p4", "ph01 ph02", "1 2 3 4 10 11 12", "b ang eng iong uan ian", "а б в"])
def test_an_unknown_set_has_no_classes(phones):
    assert phone_classes(phones.split()) == {}


def test_a_file_gives_the_classes(tmp_path):
    path = tmp_path / "classes"
    path.write_bytes("\ufeffǃ\tclick  consonants\r\n\r\nzz other\r\n".encode())
    assert phone_classes(["ǃ", "a"], path) == {"ǃ": "click consonants"}
    with pytest.raises(InputError, match="2 of its 2 entries match no phone"):
        phone_classes(["a"], path)
    with pytest.raises(InputError, match="neither a file"):
        phone_classes(["a"], "arpa")
