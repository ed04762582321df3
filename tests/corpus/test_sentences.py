from alignment_files import data_dir

from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.corpus.sentences import NO_SENTENCE, number_sentences


def test_case_punctuation_and_spacing_do_not_make_another_sentence(tmp_path):
    data_dir(tmp_path, utt2spk="a s\nb s\nc s\nd s\n", text="a Good-bye, Ann!\nb GOOD BYE ANN\nc good day\nd ...\n")
    assert number_sentences(load_corpus(tmp_path)).tolist() == [0, 0, 1, NO_SENTENCE]
