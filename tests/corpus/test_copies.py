import wave

import pytest
from small_corpus import shell

from kaldi_stab.corpus.load import load_corpus

PERTURB = "utils/data/perturb_data_dir_speed_3way.sh {0} {1}"
PREFIXED = "utils/data/perturb_data_dir_speed_3way.sh --always-include-prefix true {0} {1}"
HALVE = """utils/data/get_utt2dur.sh {0}
awk '{{print $1"-1", $1, 0, $2/2; print $1"-2", $1, $2/2, $2}}' {0}/utt2dur > cuts
utils/data/subsegment_data_dir.sh {0} cuts {1}"""
HALVE_BY_TIME = HALVE.replace('$1"-1"', '$1"-0-"int($2*50)').replace('$1"-2"', '$1"-"int($2*50)"-"int($2*100)')
RENAME = "utils/copy_data_dir.sh --validate-opts --no-text --utt-suffix -x {0} {1}"
REVERBERATE = """echo --rir-id 1 --room-id 1 a-0.wav > rirs
python steps/data/reverberate_data_dir.py --rir-set-parameters rirs --num-replications 2 --prefix rvb \
  --include-original-data true {0} {1}"""
ADD_NOISE = """utils/data/get_reco2dur.sh {0}; utils/data/get_reco2dur.sh noise
python steps/data/augment_data_dir.py --utt-suffix noise --bg-snrs 9 --num-bg-noises 1 --bg-noise-dir noise {0} noisy
utils/combine_data.sh {1} {0} noisy"""


def write_tables(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, lines in tables.items():
        (folder / name.replace("_scp", ".scp")).write_text("".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize(
    ("stages", "pieces", "copies"),
    [
        ([PERTURB, HALVE], 2, 3),
        ([PREFIXED, HALVE_BY_TIME], 2, 3),
        ([RENAME, HALVE, PERTURB], 2, 3),
        ([REVERBERATE, HALVE], 2, 3),
        ([ADD_NOISE], 1, 2),
        ([ADD_NOISE, HALVE], 2, 2),
        ([HALVE, PERTURB, ADD_NOISE], 2, 6),
    ],
)
def test_kaldis_scripts_make_copies_and_pieces(recipe, stages, pieces, copies):
    seconds = {"a-0": 2, "a-1": 2, "b-0": 3}
    for utt, length in seconds.items():
        with wave.open(f"{utt}.wav", "wb") as audio:
            audio.setparams((1, 2, 8000, 0, "NONE", ""))
            audio.writeframes(bytes(16000 * length))
    for name in ("d0", "noise"):
        write_tables(
            recipe / name,
            utt2spk=[f"{utt} {utt[0]}" for utt in seconds],
            spk2utt=["a a-0 a-1", "b b-0"],
            wav_scp=[f"{utt} {utt}.wav" for utt in seconds],
        )
    shell("\n".join([". ./path.sh", *(stage.format(f"d{n}", f"d{n + 1}") for n, stage in enumerate(stages))]))
    data = recipe / f"d{len(stages)}"
    shell(f". ./path.sh; utils/data/get_utt2dur.sh {data}")
    assert_originals(load_corpus(data), pieces, copies)
    (data / "segments").unlink(missing_ok=True)
    if HALVE_BY_TIME not in stages:  # there, only the times link the copies
        assert_originals(load_corpus(data), pieces, copies)


def assert_originals(corpus, pieces, copies):
    originals = corpus.originals()
    assert len(corpus.utts) == 3 * pieces * copies and len(corpus.speakers) == 2
    assert len(originals.utts) == 3 * pieces and originals.seconds.sum() == pytest.approx(7, abs=0.1)
    assert not any(word in utt for utt in originals.utts for word in ("sp0.9", "sp1.1", "noise", "rvb1", "rvb2"))


def test_copies_that_are_cut_differently_go_with_the_piece_that_they_overlap_most(tmp_path):
    cuts = {
        "u-1": "r 0 10",
        "u-2": "r 5 15",
        "u-3": "r 15 30",
        "sp0.5-u-1": "sp0.5-r 0 9",
        "sp0.5-u-2": "sp0.5-r 28 50",
    }
    write_tables(
        tmp_path,
        utt2spk=[f"{utt} s" for utt in cuts],
        utt2uniq=[f"{utt} u" for utt in cuts],
        segments=[f"{utt} {cut}" for utt, cut in cuts.items()],
    )
    corpus = load_corpus(tmp_path)
    assert corpus.originals().utts == ["u-1", "u-2", "u-3"]
    assert [corpus.persons.origin_of[utt] for utt in ("sp0.5-u-1", "sp0.5-u-2")] == ["u-1", "u-3"]


def test_people_who_share_a_value_stay_together_and_keep_their_own_speech(tmp_path):
    write_tables(
        tmp_path,
        utt2spk=["a-1 a", "b-1 b", "c-1 c", "fast7 d"],
        utt2uniq=["a-1 call", "b-1 call", "c-1 other", "fast7 other"],
        utt2dur=["a-1 2", "b-1 2", "c-1 2", "fast7 1.8"],
        text=["a-1 hello", "b-1 who is it", "c-1 good day", "fast7 good day"],
    )
    corpus = load_corpus(tmp_path)
    assert corpus.speakers == ["a", "c"] and corpus.originals().utts == ["a-1", "b-1", "c-1"]
