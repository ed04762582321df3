"""The whole job on a simulated corpus."""

from dataclasses import dataclass
from pathlib import Path

from kaldi_stab import api
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import check_seed
from kaldi_stab.corpus.simulated import simulate_corpus
from kaldi_stab.formats.output import output_folder
from kaldi_stab.jobs.progress import track
from kaldi_stab.jobs.runner import job_count
from kaldi_stab.report.page import fragment


@dataclass(frozen=True)
class Demo:
    reports: list[Path]
    summary: list[str]


def demo(out: StrPath, *, seed: int = 0, nj: int | None = None) -> Demo:
    """Simulate a corpus in `out`/corpus, and run each analysis on it, into a folder of `out`."""
    check_seed(seed)
    out, nj = Path(out), job_count(nj)
    data, ali = out / "corpus/data/train", out / "corpus/train.ctm"
    steps = {
        "stability": ("Is there enough data?", lambda to: api.stability(data, ali, to, seed=seed, nj=nj)),
        "plan": ("How much should be recorded?", lambda to: api.plan(data, ali, to, seed=seed, nj=nj)),
        "variation": ("What varies?", lambda to: api.variation(data, ali, to, seed=seed, nj=nj)),
        "similarity": ("Which phones are alike?", lambda to: api.similarity(data, ali, to, seed=seed, nj=nj)),
        "train_10pc": ("What to train on?", lambda to: api.select(data, ali, to, budget="10%", seed=seed, nj=nj)),
        "split": ("What to test on?", lambda to: api.split(data, ali, to, test="10%", seed=seed, nj=nj)),
    }
    with output_folder(out / "corpus", ()) as stage:
        simulate_corpus(stage, out / "corpus", seed)
    answers = {
        name: (question, run(out / name).summary[0])
        for name, (question, run) in track(steps.items(), "Demo", len(steps))
    }
    with output_folder(out, ()) as stage:
        (stage / "report.html").write_text(fragment("demo.html", answers=answers), encoding="utf-8")
    summary = [
        f"These results are for a simulated corpus, not real speech: {data}.",
        *(f"{question} {answer}" for question, answer in answers.values()),
        f"Open {out / 'report.html'} for the reports.",
    ]
    return Demo([out / name / "report.html" for name in steps], summary)
