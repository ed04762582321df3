import shlex

import pytest
from small_corpus import shell

from kaldi_stab import InputError
from kaldi_stab.api import install_scripts

CALLS = {
    "analyze_stability.sh --phones AH,N --opts '--repeats 2'": "stability.tsv",
    "plan_corpus.sh --speaker-cost 40": "forecast.tsv",
    "split_corpus.sh --dev 10%": "dev/utt2spk",
    "select_data.sh --budget 20,50": "50utts/utt2spk",
    "convert_alignment.sh --to mlf": "ali.mlf",
}


def test_installing_twice_is_safe_but_an_edited_script_is_kept(tmp_path):
    (tmp_path / "score.sh").write_text("the recipe's own")
    install_scripts(tmp_path)
    scripts = install_scripts(tmp_path).scripts
    assert {script.name for script in scripts} >= {"kaldi_stab_common.sh", *(call.split()[0] for call in CALLS)}
    scripts[0].write_text("edited")
    with pytest.raises(InputError, match="changed since"):
        install_scripts(tmp_path)
    assert (scripts[0].read_text(), (tmp_path / "score.sh").read_text()) == ("edited", "the recipe's own")


@pytest.mark.parametrize(("call", "written"), CALLS.items())
def test_each_script_behaves_like_kaldis_own(recipe, corpora, call, written):
    install_scripts(recipe / "local")
    an4 = corpora / "an4"
    assert "Usage: local/" in shell(f"! local/{call.split()[0]} 2>&1")
    assert "no such file" in shell(f"! local/{call} {an4}/data/train {an4}/lang missing exp/out 2>&1")
    shell(f"local/{call} --nj 2 --cmd run.pl {an4}/data/train {an4}/lang {an4}/exp/ali_train exp/out")
    assert (recipe / "exp/out" / written).stat().st_size and list(recipe.glob("exp/out/log/*.log"))


def test_a_selected_directory_trains_and_aligns_untouched_and_can_be_selected_again(recipe, corpora):
    an4, select = corpora / "an4", "kaldi-stab select --budget {} {}/data/train {}/train.ctm data/small"
    shell(
        f"""
        mkdir dict; (cat {an4}/lexicon.txt; echo '<UNK> SPN') >dict/lexicon.txt
        echo SIL >dict/optional_silence.txt
        printf 'SIL\\nSPN\\n' >dict/silence_phones.txt
        cut -d' ' -f2- dict/lexicon.txt | tr ' ' '\\n' | sort -u | grep -vx -e SIL -e SPN >dict/nonsilence_phones.txt
        utils/prepare_lang.sh dict '<UNK>' lang_tmp lang
        {select.format("5%", an4, an4)}
        utils/validate_data_dir.sh data/small
        steps/train_mono.sh --nj 2 --num-iters 4 data/small lang exp/mono
        {select.format(30, an4, an4)}
        steps/align_si.sh --nj 2 data/small lang exp/mono exp/ali
        """
    )
    aligned = shell("gunzip -c exp/ali/ali.*.gz | copy-int-vector ark:- ark,t:- | cut -d' ' -f1")
    assert aligned == (recipe / "data/small/utt_list").read_text()


def test_a_stage_reruns_over_kaldis_own_subset_whatever_its_name(recipe, corpora):
    install_scripts(recipe / "local")
    an4, out = corpora / "an4", recipe / "o'neil $(touch RAN)"
    shell(f"utils/subset_data_dir.sh {an4}/data/dev 50 old; utils/fix_data_dir.sh old")
    (recipe / "old").rename(out)
    arguments = f"{an4}/data/dev {an4}/lang {an4}/dev.ctm {shlex.quote(str(out))}"
    shell(f"local/select_data.sh --nj 1 --method random --budget 20 {arguments}")
    lines = [len((folder / "utt2spk").read_text().splitlines()) for folder in (out, out / ".backup/1")]
    assert lines == [20, 50] and not (recipe / "RAN").exists()
