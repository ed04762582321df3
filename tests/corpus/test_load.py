import re

import numpy as np
import pytest
from small_corpus import PHONES, edit, frames_of, save, write_corpus

from kaldi_stab import InputError
from kaldi_stab.api import convert
from kaldi_stab.corpus.load import MISFIT, NO_FRAMES, UNALIGNED, load_corpus
from kaldi_stab.corpus.phones import make_inventory
from kaldi_stab.formats.alignment_reader import read_textgrid_objects
from kaldi_stab.notes import Notes


def scaled(factor):
    return lambda text: re.sub(r"\d\.\d\d", lambda time: f"{float(time[0]) * factor:.4f}", text)


def test_a_phone_without_states_is_cut_in_thirds(tmp_path):
    corpus = load_corpus(*write_corpus(tmp_path)[:2])
    tokens = corpus.tokens.take(np.array([5]))
    assert [corpus.phones[phone] for phone in tokens.phone] == PHONES
    assert tokens.start.tolist() == [0, 10, 20, 30, 40, 50] and tokens.state_frames.tolist() == [[3, 3, 4]] * 6
    assert corpus.is_speech.tolist() == [False, True, True, True]


@pytest.mark.parametrize("name", ["an4", "librispeech", "speechocean"])
def test_ctm_textgrids_and_kaldis_directory_give_the_same_tokens(corpora, tmp_path, name):
    root = corpora / name
    convert(root / "dev.ctm", tmp_path / "grids", to="textgrid")
    kaldi, *others = (
        load_corpus(root / "data/dev", a) for a in (root / "exp/ali_dev", root / "dev.ctm", tmp_path / "grids")
    )
    for other in others:
        assert (other.utts, other.phones) == (kaldi.utts, kaldi.phones)
        for column in ("offsets", "phone", "start", "length"):
            assert np.array_equal(getattr(other.tokens, column), getattr(kaldi.tokens, column))
        assert (other.tokens.state_frames != kaldi.tokens.state_frames).any(axis=1).mean() > 0.5


def test_a_few_unaligned_or_overlong_utterances_are_counted_and_named(tmp_path):
    data, ctm, _ = write_corpus(tmp_path)
    edit(ctm, lambda text: re.sub(r"s0-1 .*\n", "", text).replace("s2-2 1 0.50 0.10", "s2-2 1 0.50 0.40"))
    edit(ctm, lambda text: text + "other 1 0 1 x\n")
    corpus = load_corpus(data, ctm, notes=(notes := Notes()))
    assert corpus.skipped == {UNALIGNED: ["s0-1"], MISFIT: ["s2-2"]} and len(corpus.utts) == 10
    assert "x" not in corpus.phones and len(notes.lines()) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("s", "z"), "aligns none of the 12.*s0-0.*z0-0"),
        (lambda text: re.sub(r"s([12])", r"z\1", text), "Only 4 of the 12.*no transcript to align s1-0"),
        (scaled(1 / 3), "do not fit.*frame shift of 0.03 s"),
        (scaled(2), "do not fit.*frame shift of 0.02 s"),
        (lambda text: re.sub(r" [abc]\n", " sp\n", text), "only silence"),
        (lambda text: re.sub(r" \w+\n", " 7\n", text), "numbers for phones.*--phone-table"),
    ],
)
def test_an_alignment_of_something_else_is_refused(tmp_path, change, message):
    data, ctm, _ = write_corpus(tmp_path)
    edit(ctm, change)
    with pytest.raises(InputError, match=message):
        load_corpus(data, ctm)


def test_words_are_refused_but_a_transcript_in_phones_is_not(tmp_path):
    for frames in (60, 240):
        data, ctm, matrices = write_corpus(tmp_path / str(frames), frames=frames)
        (data / "text").write_text("".join(f"{utt} A B A C\n" for utt in matrices))
    assert load_corpus(tmp_path / "60/data", tmp_path / "60/ali.ctm").aligned
    with pytest.raises(InputError, match="seems to hold words"):
        load_corpus(data, ctm)
    (data / "text").unlink()
    edit(ctm, lambda text: text.replace(" b\n", " seven\n"))
    with pytest.raises(InputError, match="seems to hold words"):
        load_corpus(data, ctm)


@pytest.mark.parametrize(
    ("labels", "speech"),
    [
        (["SIL", "SPN_S", "s_B", "s_E", "S_I"], ["S", "s"]),
        (["<p:>", "t_S", "t", "{", "a_I"], ["a_I", "t", "t_S", "{"]),
        (["sil", "{BR}", "[noise]", "+UM+", "h#", "AH0"], ["AH0"]),
    ],
)
def test_positions_go_only_when_they_are_kaldis(labels, speech):
    inventory = make_inventory(labels, None, None, None)
    assert np.array(inventory.phones)[inventory.is_speech].tolist() == speech


def test_a_phone_map_folds_and_stated_silence_overrules_the_usual_labels(tmp_path):
    (tmp_path / "map").write_text("AH0 AH\nAH1 AH\nq\n")
    inventory = make_inventory(["AH0_B", "AH1_E", "q_I", "sp_S", "hush"], ["hush"], None, tmp_path / "map")
    assert dict(zip(inventory.phones, inventory.is_speech, strict=True)) == {"AH": 1, "hush": 0, "q": 0, "sp": 1}


def test_perturbed_copies_and_mapped_ids_are_one_person(tmp_path):
    (tmp_path / "utt2spk").write_text("a-1 a\nsp0.9-a-1 sp0.9-a\nrev-a-1 rev-a\nb-1 b\nc-1 c\nd-1 d\n")
    (tmp_path / "utt2uniq").write_text("rev-a-1 a-1\n")
    (tmp_path / "map").write_text("b bee\nc bee\n")
    corpus = load_corpus(tmp_path, speaker_map=tmp_path / "map")
    assert corpus.speakers == ["a", "bee", "d"] and corpus.speaker_of.tolist() == [0, 0, 0, 1, 1, 2]
    assert corpus.originals().utts == ["a-1", "b-1", "c-1", "d-1"]
    corpus.require_speakers()
    with pytest.raises(InputError, match="every utterance its own speaker"):
        load_corpus(tmp_path).require_speakers()


@pytest.mark.parametrize("aligned", [False, True])
def test_an_utterance_with_no_frames_is_never_a_row(tmp_path, aligned):
    data, ctm, matrices = write_corpus(tmp_path)
    empty = ["s0-0", "s2-0", "s2-1", "s2-2", "s2-3"]
    save(data, matrices | dict.fromkeys(empty, np.zeros((0, 0), np.float32)))
    corpus = load_corpus(data, ctm if aligned else None, notes=(notes := Notes()))
    assert corpus.skipped == {NO_FRAMES: empty} and corpus.speakers == ["s0", "s1"]
    assert notes.lines() == ["Utterances with no frames, left out: 5 (first: s0-0)."]
    assert frames_of(data).keys() == matrices.keys() - empty


def test_two_alignments_of_one_utterance_are_refused(tmp_path):
    data, ctm, _ = write_corpus(tmp_path)
    edit(ctm, lambda text: text + "s1-2 1 0.12 0.09 c\n")
    with pytest.raises(InputError, match=r"s1-2 has both a and c at 0\.12 s"):
        load_corpus(data, ctm)


def test_objects_give_the_corpus_that_their_file_gives(tmp_path):
    data, ctm, _ = write_corpus(tmp_path)
    from_file, from_objects = load_corpus(data, ctm), load_corpus(data, read_textgrid_objects(ctm))
    assert (from_objects.utts, from_objects.phones) == (from_file.utts, from_file.phones)
    for column in ("phone", "start", "state_frames"):
        assert np.array_equal(getattr(from_objects.tokens, column), getattr(from_file.tokens, column))
