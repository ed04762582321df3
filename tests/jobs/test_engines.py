"""Whole commands give the same bytes however they are run."""

import shutil
from functools import partial

import pytest
from small_corpus import contents, edit, save, write_corpus

from kaldi_stab import InputError, JobError, api
from kaldi_stab.corpus import corpus

stability = partial(api.stability, phones=["AH", "N"], speakers=[3], tokens=[5], mixtures=[1, 2], repeats=2)
COMMANDS = {
    "stability": stability,
    "plan": api.plan,
    "align": lambda ali, **options: api.align(**options),
    "cut": lambda ali, **options: api.cut(**options),
    "variation": api.variation,
    "select": partial(api.select, budget="10%"),
    "split": partial(api.split, test="10%"),
}


@pytest.fixture
def output_of(simulated, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_FRAMES", 90_000)

    def run(command, **options):
        shutil.rmtree(out := tmp_path / "out", ignore_errors=True)
        command(data=simulated / "data/train", ali=simulated / "train.ctm", out=out, **options)
        assert bool(list(out.glob("log/*.log"))) == ("cmd" in options)
        return contents(out)

    return run


@pytest.mark.parametrize("name", COMMANDS)
def test_threads_and_job_arrays_agree(output_of, queue_script, name):
    command = COMMANDS[name]
    assert output_of(command, nj=1) == output_of(command, nj=3) == output_of(command, nj=2, cmd=queue_script)


def test_a_real_slurm_agrees(output_of, queue_script, slurm):
    assert output_of(stability, nj=3, cmd=f"{queue_script} --slurm") == output_of(stability)


@pytest.mark.parametrize("cmd", ["run.pl", "slurm.pl --mem 1G"])
@pytest.mark.parametrize("name", ["stability", "select"])
def test_kaldis_own_queue_scripts_agree(output_of, recipe, slurm, name, cmd):
    assert output_of(COMMANDS[name], nj=3, cmd=cmd) == output_of(COMMANDS[name])


def test_a_cache_never_outlives_its_inputs_or_options(tmp_path):
    data, ctm, matrices = write_corpus(tmp_path, speakers=6)

    def bounds(**options):
        api.stability(data, ctm, tmp_path / "out", speakers=[3], tokens=[4], subsets=2, **options)
        return (tmp_path / "out/stability.tsv").read_text()

    seen = [bounds(cache_dir=tmp_path / "cache")]
    for change, options in (
        (lambda: save(data, {utt: matrix**2 for utt, matrix in matrices.items()}), {}),
        (lambda: edit(ctm, lambda text: text.replace("0.20 0.10 b", "0.20 0.07 b")), {}),
        (lambda: None, {"features": "raw"}),
    ):
        change()
        seen.append(bounds(cache_dir=tmp_path / "cache", **options))
        assert seen[-1] == bounds(**options)
    assert len(set(seen)) == 4


def test_bad_features_found_by_a_job_reach_the_user_and_nothing_looks_finished(tmp_path, queue_script):
    data, ctm, matrices = write_corpus(tmp_path, speakers=10)
    matrices["s1-3"][5, 1] = float("nan")
    save(data, matrices)
    with pytest.raises(InputError, match="s1-3 hold NaN"):
        api.stability(data, ctm, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(JobError, match=r"s1-3 hold NaN.*\.log"):
        api.stability(data, ctm, tmp_path / "out", cmd=queue_script)
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["log"]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_second_run_takes_every_part_from_the_cache(output_of, tmp_path, name):
    first = output_of(COMMANDS[name], nj=2, cache_dir=tmp_path / "cache")
    saved = sorted(tmp_path.glob("cache/*"))
    assert output_of(COMMANDS[name], nj=1, cache_dir=tmp_path / "cache") == first
    assert saved and sorted(tmp_path.glob("cache/*")) == saved
